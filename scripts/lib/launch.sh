#!/bin/bash
# Starts Glovebox's JVM, as root if the command needs that. Sourced after host.sh, by a checkout and by a package.
# The caller sets $launcher to its own path and $app to the build's directory, and defines verify.

: "${launcher:?}" "${app:?}"

needs_root() {
  local argument
  [[ ${1:-} =~ ^(serve|console|token|project|images|doctor|backup|restore|migrate)$ ]] || return 1
  [[ ! "$1 ${2:-}" =~ ^images\ (import|remove|rm)$ ]] || return 1
  for argument in "$@"; do
    [[ ! $argument =~ ^(-h|--help|-V|--version)$ ]] || return 1
  done
}

# On cgroups v2 a group with other processes in it cannot have limited children, so a server needs its own.
needs_own_cgroup() {
  local group pid
  [[ $1 =~ ^(serve|doctor|migrate)$ && -e /sys/fs/cgroup/cgroup.controllers && -d /run/systemd/system ]] || return 1
  [[ -z ${GLOVEBOX_CGROUP:-} && ! " $*" =~ \ --cgroup[\ =] ]] || return 1
  group=$(</proc/self/cgroup)
  ((EUID == 0)) || return 0
  while read -r pid; do
    ((pid == $$)) || return 0
  done <"/sys/fs/cgroup${group##*0::}/cgroup.procs"
  return 1
}

# Keeps a database's password out of the process list, by running the launcher again with the URL in a variable.
move_database_to_environment() {
  local others=() url=
  [[ ${1:-} =~ ^(serve|console|token|project|backup|migrate)$ ]] || return 0
  while (($# > 0)); do
    if [[ $1 == --database=?* ]]; then
      url=${1#*=}
    elif [[ $1 == --database && ${2:-} == [!-]* ]]; then
      url=$2
      shift
    else
      others+=("$1")
    fi
    shift
  done
  [[ $url ]] || return 0
  GLOVEBOX_DATABASE=$url exec "$BASH" "$launcher" "${others[@]}"
}

# sudo logs the values of the variables that it is told to keep by name, but not those of a whole environment.
exec_sudo_keeping() {
  local kept=$1 name
  shift
  [[ ,$kept, =~ ,(GLOVEBOX_(DATABASE|MASTER_KEY)|AWS_[A-Z_]*|PGPASSWORD), ]] || exec sudo "--preserve-env=$kept" "$@"
  for name in $(compgen -e); do
    [[ ,$kept,PATH,TERM, == *",$name,"* ]] || declare -g +x "$name"
  done
  exec sudo --preserve-env "$@"
}

launch() {
  local command kept
  move_database_to_environment "$@"
  command=("$app/jdk/bin/java" "@$app/java.options" "-XX:AOTCache=$app/glovebox.aot" -XX:TieredStopAtLevel=1
    "-Dglovebox.home=$app" "-Dglovebox.launcher=$launcher")
  # Java reads arguments and file names in the locale's encoding.
  export LC_ALL=C.UTF-8

  if [[ $* =~ ^ls(\ --json)?$ ]]; then
    exec "$app/jdk/bin/java" "-XX:AOTCache=$app/list.aot" -XX:+UseSerialGC -XX:-UsePerfData -XX:TieredStopAtLevel=1 \
      -Xlog:disable -cp "$app/list.jar" dev.glovebox.cli.QuickList "$@"
  fi
  if [[ ${1:-} == doctor && "$* " == *' --verify '* && ! " $* " =~ \ (-h|--help)\  ]]; then
    verify "$@"
  fi
  if needs_root "$@"; then
    [[ $1 =~ ^(console|token|project)$ ]] || require_host_packages
    command=(unshare --mount --propagation slave "${command[@]}" -Xmx256m -Dglovebox.privileged=true
      "-Dglovebox.micromamba=$(command -v micromamba || true)" "-Dglovebox.node=$(command -v node || true)"
      "-Dglovebox.user.home=${HOME:-/root}")
    if needs_own_cgroup "$@"; then
      command=(systemd-run --quiet --scope --collect --property=Delegate=yes --property=TasksMax=infinity -- "${command[@]}")
    fi
    if ((EUID != 0)); then
      require_sudo 'managing sandboxes'
      kept=$(compgen -e | grep -iE '^(GLOVEBOX_.*|LC_ALL|(https?|no|all)_proxy|SSL_CERT_.*|.*_CA_BUNDLE|CONDA.*|npm_config_.*|AWS_.*|PG(USER|PASSWORD))$' |
        grep -vx GLOVEBOX_TOKEN | paste -sd,)
      exec_sudo_keeping "$kept" "${command[@]}" -cp "$app/glovebox.jar" dev.glovebox.cli.Glovebox "$@"
    fi
  fi
  exec "${command[@]}" -cp "$app/glovebox.jar" dev.glovebox.cli.Glovebox "$@"
}
