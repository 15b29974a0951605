#!/bin/sh
# Runs in a new sandbox, in its working directory. Arguments: git or tarball, the URL, the depth, the revision.
set -eu

scratch=$(mktemp -d .glovebox-source.XXXXXX)
trap 'rm -rf "$scratch"' EXIT

if [ "$1" = tarball ]; then
  curl --fail --silent --show-error --location --globoff --proto =http,https --output "$scratch/archive" --url "$2"
  tar --extract --file "$scratch/archive"
  exit
fi

url=$2 depth=$3 revision=$4 branch=
if [ -n "$revision" ] && [ -n "$(git ls-remote -- "$url" "refs/heads/$revision" "refs/tags/$revision")" ]; then
  branch=$revision
fi
# The directory may have files already, which a plain clone would refuse.
git clone --quiet --no-checkout ${depth:+"--depth=$depth"} ${branch:+"--branch=$branch"} -- "$url" "$scratch/clone"
mv "$scratch/clone/.git" .
if [ -z "$revision" ] || [ -n "$branch" ]; then
  git reset --quiet --hard
elif git fetch --quiet ${depth:+"--depth=$depth"} origin "$revision" 2>/dev/null; then
  git checkout --quiet --force --detach FETCH_HEAD
else
  # A short commit id can be found only in the whole history.
  [ -z "$depth" ] || git fetch --quiet --depth=2147483647 origin '+refs/heads/*:refs/remotes/origin/*'
  git rev-parse --quiet --verify "$revision^{commit}" >/dev/null || { echo "there is no revision $revision" >&2 && exit 1; }
  git checkout --quiet --force --detach "$revision"
fi
