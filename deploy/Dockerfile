# The hive's image:  ./dev package && docker build -f deploy/Dockerfile -t racehive dist
FROM debian:12-slim AS unpacked
COPY racehive-[0-9]*-linux-x86_64.tar.gz /racehive.tar.gz
# A hive compiles nothing, so the compiler stays behind.
RUN mkdir /opt/racehive \
    && tar -xzf /racehive.tar.gz -C /opt/racehive --strip-components=1 \
        --exclude='*clang*' --exclude='libLLVM*' --exclude=ld.lld --exclude=racehive-analyze

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/racehive racehive \
    && install -d -m 0700 -o racehive -g racehive /var/lib/racehive
COPY --from=unpacked /opt/racehive /opt/racehive
ENV PATH=/opt/racehive/bin:$PATH XDG_DATA_HOME=/var/lib
USER 10001:10001
VOLUME /var/lib/racehive
EXPOSE 7420 7421
# It refuses to start until it is given --tls-cert and --tls-key, or --behind-proxy.
ENTRYPOINT ["racehive", "serve", "--grpc", "0.0.0.0:7420", "--http", "0.0.0.0:7421"]
