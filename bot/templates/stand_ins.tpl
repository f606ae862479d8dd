{{- /* What the stand-ins of stand_ins.py include. */}}

{{- define "daytwo.ask" }}
{{- (lookup "v1" "ConfigMap" "daytwo-draws" (toJson . | b32enc)).data.value }}
{{- end }}

{{- /* Given a site, a name, addresses, hosts, days, a key or "", and perhaps an authority. */}}
{{- define "daytwo.certificate" }}
{{- $key := index . 5 | default (include "daytwo.ask" (list (first .) "genPrivateKey" "ed25519")) }}
{{- $_ := genSelfSignedCertWithKey (index . 1) (index . 2) (index . 3) (index . 4) $key }}
{{- if and (eq (len .) 7) (not (typeIs "sprig.certificate" (last .))) }}{{ fail "daytwo: no authority" }}{{ end }}
{{- $subject := toJson (slice . 1 5) | sha256sum }}
{{- include "daytwo.ask" (list (first .) "certificate" $subject) | b64enc }} {{ b64enc $key }}
{{- end }}

{{- define "daytwo.values" }}
{{- $sorted := list }}
{{- range $key := keys .of | sortAlpha }}{{ $sorted = append $sorted (index $.of $key) }}{{ end }}
{{- $_ := set . "sorted" $sorted }}
{{- end }}

{{- /* A text for `tpl`, with stand-ins in its own actions. */}}
{{- define "daytwo.text" }}
{{- $text := . }}
{{- if and (contains "{{" .) (regexMatch `[^\w.$](NAMES)\b` .) }}
{{- range regexFindAll `\{\{(?:"(?:\\.|[^"\\])*"|\x60[^\x60]*\x60|[^"\x60])*?\}\}` . -1 | uniq }}
{{- if regexMatch `[^\w.$](NAMES)\b` . }}
{{- $text = replace . (include "daytwo.ask" (list "" "text" .)) $text }}
{{- end }}
{{- end }}
{{- end }}
{{- $text }}
{{- end }}
