apiVersion: v1
kind: Service
metadata:
  {{- include "sluice.metadata" (list . (.Values.service | default dict)) | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: sluice
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 8000, targetPort: metrics}
