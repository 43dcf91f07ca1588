# Reachable only inside the cluster. An overlay makes it a LoadBalancer, or routes TLS through to it.
apiVersion: v1
kind: Service
metadata:
  name: hive
spec:
  ports:
    - name: grpc
      port: 7420
      targetPort: grpc
    - name: https
      port: 443
      targetPort: https
