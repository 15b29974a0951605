#!/bin/bash
# Writes an archive in the OCI image layout, with no container engine. Sourced.

# Takes the layout's directory and a media type, and stores standard input. Prints its descriptor.
add_blob() {
  local draft=$1/blobs/sha256/draft digest
  mkdir -p "${draft%/*}"
  cat >"$draft"
  digest=$(sha256sum <"$draft" | cut -c-64)
  jq --null-input --arg type "application/vnd.oci.image.$2" --arg digest "sha256:$digest" \
    --argjson size "$(stat --format %s "$draft")" '{mediaType: $type, $digest, $size}'
  mv "$draft" "${draft%/*}/$digest"
}

# Takes the archive to write, the image's NAME:TAG, its settings in JSON, then its layers as tar files, lowest first.
write_image() {
  local archive=$1 name=$2 settings=$3 layout=$1.layout layer layers contents config
  shift 3
  layers=$(for layer; do zstd --quiet --threads=0 --stdout "$layer" | add_blob "$layout" layer.v1.tar+zstd || exit; done)
  contents=$(for layer; do sha256sum <"$layer" | cut -c-64; done)
  config=$(jq --null-input --raw-input --argjson config "$settings" \
    '{architecture: "amd64", os: "linux", $config, rootfs: {type: "layers", diff_ids: ["sha256:" + inputs]}}' \
    <<<"$contents" | add_blob "$layout" config.v1+json)
  jq --slurp --argjson config "$config" \
    '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", $config, layers: .}' <<<"$layers" |
    add_blob "$layout" manifest.v1+json |
    jq --arg tag "${name##*:}" --arg name "$name" '{schemaVersion: 2, manifests: [. + {annotations:
      {"org.opencontainers.image.ref.name": $tag, "io.containerd.image.name": $name}}]}' >"$layout/index.json"
  echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
  tar --create --owner 0 --group 0 --numeric-owner --file "$archive" --directory "$layout" oci-layout index.json blobs
  rm -r "$layout"
}
