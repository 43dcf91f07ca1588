# Sourced by ./dev. Installs the pinned toolchain in the user's cache folder, and drives Bazel.

: "${root:?}"
cache=${RACEHIVE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/racehive}
# The toolchain's packages write their prefix, unquoted, into scripts and compiler flags.
if [[ $cache == *[^[:alnum:]/._-]* ]]; then
  cache=/var/tmp/racehive-$EUID
  [[ -d $cache ]] || mkdir -m 0700 "$cache"
  [[ -O $cache && ! -L $cache ]] || fail "$cache is not yours: set RACEHIVE_CACHE to a plain path"
fi

# Prints the prefix of an environment, installing it first if need be. The prefix holds a hash of
# the environment's file, so a changed pin changes every compiler command and Bazel rebuilds.
environment() {
  local file=$root/tools/toolchain/$1.yml prefix
  prefix=$cache/$1-$(sha256sum <"$file" | cut -c1-12)
  if [[ ! -e $prefix/.complete ]]; then
    command -v micromamba >/dev/null ||
      fail "micromamba is not on PATH: install it from https://github.com/mamba-org/micromamba-releases"
    mkdir -p "$cache"
    (
      flock 9
      [[ ! -e $prefix/.complete ]] || exit 0
      echo "Installing the $1 environment in $prefix" >&2
      rm -rf "$prefix"
      micromamba create --quiet --yes --root-prefix "$cache/mamba" --prefix "$prefix" \
        --file "$file" >&2 && touch "$prefix/.complete"
    ) 9>"$cache/install.lock" || fail "could not install the $1 environment"
  fi
  echo "$prefix"
}

# What the whole suite needs of the system itself, such as the browser for the dashboard.
install_system_packages() {
  local missing=() as_root=() pair
  for pair in make:make systemd-analyze:systemd chromium:chromium chromedriver:chromium-driver; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  [[ $EUID == 0 ]] || as_root=(sudo -n)
  echo "Installing ${missing[*]}" >&2
  { "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -qq "${missing[@]}"; } \
    >/dev/null || fail "the tests need these packages; install them: ${missing[*]}"
}

# Tests compile programs as users do, with the default GCC.
system_path() { echo "$(dirname "$(command -v g++ || echo /usr/bin/g++)"):/usr/bin:/bin"; }

require_gcc() {
  local version
  version=$(g++ -dumpversion 2>/dev/null) || version=0
  [[ ${version%%.*} -ge 16 ]] || fail "the tests need GCC 16 or later as g++"
}

bazel_env=$(environment bazel)
checks_env=$(environment checks)
RACEHIVE_ENV=$(environment build)
export RACEHIVE_ENV

# Prints the path of the precompiled headers, making them first if need be. They lie among the
# environment's, which Bazel does not track, so their name holds a hash too.
precompiled_headers() {
  local source=$root/tools/toolchain/precompiled.h header
  # Those of Bazel's flags that the two must share.
  local flags=(-std=c++23 -O2 -fPIC -fstack-protector -DNDEBUG -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=1)
  header=$RACEHIVE_ENV/include/racehive-$(echo "${flags[*]}" | cat - "$source" | sha256sum | cut -c1-12).h
  (
    flock 9
    [[ -e $header.pch ]] || { cp "$source" "$header" && "$RACEHIVE_ENV/bin/clang" "${flags[@]}" -w \
      -fpch-instantiate-templates -c -x c++-header "$header" -o "$header.pch"; }
  ) 9>"$cache/install.lock" || fail "could not precompile the headers"
  echo "$header.pch"
}

# The package's own `bazel` script splits quoted arguments, and Bazel's helpers find their libraries
# only when unpacked inside the environment.
bazel() {
  local command=$1 options=() headers
  shift
  case $command in
    build | test | run | aquery | cquery | info)
      options=(--disk_cache="$cache/disk-cache" --test_env=RACEHIVE_TOOLCHAIN="$RACEHIVE_ENV"
        --test_env=RACEHIVE_CHECK_TOOLS="$checks_env/bin" --test_env=PATH="$(system_path)")
      # The fuzzers, and code that lives in users' programs, have flags of their own.
      if [[ " $* " != *" --config=fuzz "* ]]; then
        headers=$(precompiled_headers) || exit
        options+=("--per_file_copt=\\.cc\$,-agent/(runtime|sim)[/:],-testdata/@-include-pch,$headers")
      fi
      ;;
  esac
  (
    cd "$root" || exit
    CC=$RACEHIVE_ENV/bin/clang JAVA_HOME=$bazel_env/lib/jvm BAZEL_CXXOPTS=-std=c++23 \
      BAZEL_LINKOPTS=-Wl,--as-needed BAZEL_LINKLIBS=-lstdc++:-lm \
      PATH=$RACEHIVE_ENV/bin:/usr/bin:/bin \
      "$bazel_env/bin/bazel-real" --output_user_root="$bazel_env/share/bazel" \
      "$command" "${options[@]}" "$@"
  )
}
