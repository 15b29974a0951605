#!/bin/bash
# Gets the programs of PostgreSQL and SeaweedFS, which the tests start for themselves. Sourced after setup.sh.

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

require_services() {
  require_postgresql
  require_seaweedfs
}
