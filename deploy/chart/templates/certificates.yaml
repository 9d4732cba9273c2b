{{- range $holder, $data := include "tabwire.certificates" . | fromJson }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "tabwire.metadata" (list $ (print $holder "-tls")) | nindent 2 }}
{{ include "tabwire.secretData" $data }}
{{- end }}

{{- if eq .Values.internalTls.source "cert-manager" }}
{{- $name := include "tabwire.name" . }}
{{- if not .Values.internalTls.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "tabwire.metadata" (list . "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "tabwire.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: Tabwire internal authority
  secretName: {{ $name }}-ca-tls
  duration: 175200h
  # A new key would split the fleet into those that trust it and those that do not.
  privateKey: { algorithm: ECDSA, size: 256, rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: {{ $name }}-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "tabwire.metadata" (list . "ca") | nindent 2 }}
spec:
  ca: { secretName: {{ $name }}-ca-tls }
{{- end }}
{{- range $service, $_ := .Files.Get "services.yaml" | fromYaml }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "tabwire.metadata" (list $ $service) | nindent 2 }}
spec:
  commonName: {{ $service }}
  dnsNames: [{{ $service }}]
  usages: [digital signature, server auth, client auth]
  secretName: {{ $name }}-{{ $service }}-tls
  duration: 8760h
  renewBefore: 4380h
  privateKey: { algorithm: ECDSA, size: 256, rotationPolicy: Always }
  issuerRef: {{ $.Values.internalTls.issuerRef | default (dict "kind" "Issuer" "name" (print $name "-ca")) | toJson }}
{{- end }}
{{- end }}
