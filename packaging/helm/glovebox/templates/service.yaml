apiVersion: v1
kind: Service
metadata:
  {{- include "glovebox.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "glovebox.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 7420
      targetPort: http
