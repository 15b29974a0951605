# The least that the chart takes.
image:
  repository: localhost/glovebox
secretName: glovebox
s3:
  url: s3://glovebox
  endpoint: http://s3.default.svc.cluster.local:8333
publicUrl: https://glovebox.example.com
previewDomain: previews.example.net
