#!/bin/bash
# Gets what the tests start for themselves: PostgreSQL, SeaweedFS, Node and the last release. Sourced after setup.sh.

: "${build_dir:?}"

require_postgresql() {
  local setting=/etc/postgresql-common/createcluster.d/glovebox-tests.conf
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null && return
  require_packages pg_createcluster=postgresql-common
  # Or the package would make a database of the host's, and start it.
  echo 'create_main_cluster = false' | as_root install -D --mode 644 /dev/stdin $setting
  require_packages /usr/share/doc/postgresql/copyright=postgresql
  as_root rm $setting
}

require_seaweedfs() {
  [[ ! -x $build_dir/seaweedfs/bin/weed ]] || return 0
  if command -v micromamba >/dev/null; then
    step 'installing SeaweedFS from conda-forge' micromamba create --yes --prefix "$build_dir/seaweedfs" \
      --override-channels --channel conda-forge seaweedfs=4.18
  else
    say 'warning: the S3 tests will be skipped, because SeaweedFS is installed with micromamba, and that is missing'
  fi
}

# The official clients need a newer Node than most hosts have, so the tests borrow the default image's.
require_node() {
  local image
  if [[ ! -x $build_dir/node/bin/node ]]; then
    image=$(./glovebox images list | sed -n 's#^universal [^/]*##p')
    rm -rf "$build_dir/node.draft"
    as_root cp -a "$image/opt/node24" "$build_dir/node.draft"
    as_root chown -hR "$(id -u):$(id -g)" "$build_dir/node.draft"
    mv "$build_dir/node.draft" "$build_dir/node"
  fi
  PATH=$build_dir/node/bin:$PATH
  # So that npm trusts a company mirror as the host does.
  export NODE_EXTRA_CA_CERTS=${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt}
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || step 'installing the clients and linters' npm ci
}

require_services() {
  require_postgresql
  require_seaweedfs
}

# UpgradeTest opens what the last release wrote, so that is built once from this repository's history.
require_release() {
  local commit=9c8d1db release=$build_dir/release
  if [[ ! -e $release/$commit ]]; then
    if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
      say "warning: UpgradeTest will be skipped, because this clone lacks the commit $commit"
      return 0
    fi
    rm -rf "$release"
    mkdir "$release"
    git archive $commit | tar --extract --directory "$release"
    touch "$release/$commit"
  fi
  step "building the release $commit" "$release/glovebox" --version
}
