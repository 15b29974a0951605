apiVersion: v2
name: glovebox
description: Sandboxes with their own kernel, for untrusted code
type: application
version: 0.1.0
appVersion: 0.1.0
# For the sleep in preStop.
kubeVersion: '>=1.30.0-0'
