{{- /* Runs each text of an ApplicationSet with each set of parameters. */}}
{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}

{{- /* Given perhaps a length, perhaps whether to cut at a word, and the text. */}}
{{- define "slugify" }}
{{- $most := ternary (int (first .)) 50 (gt (len .) 1) }}
{{- $slug := regexReplaceAll "[^a-z0-9]+" (lower (last .)) "-" | trimAll "-" }}
{{- if and (gt (len $slug) $most) (or (lt (len .) 3) (index . 1)) (contains "-" (trunc (int (add1 $most)) $slug)) }}
{{- $slug = regexReplaceAll "-[^-]*$" (trunc (int (add1 $most)) $slug) "" }}
{{- end }}
{{- trunc $most $slug | trimAll "-" }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: texts}
data:
{{- range $row, $parameters := .Values.parameters }}
{{- range $number := until (int $.Values.texts) }}
  t{{ $row }}-{{ $number }}: "{{ include (print "text" $number) $parameters | b64enc }}"
{{- end }}
{{- end }}
