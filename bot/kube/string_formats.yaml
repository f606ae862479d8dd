# The `format`s of text that the API server checks in a custom resource, as patterns for the whole text. Written
# from kube-openapi's pkg/validation/strfmt and the parsers of Go that it calls; oracle/test_custom.py holds
# them against a real server. The server ignores a format that it does not know. string_formats.py has those that
# take more than a pattern.

bsonobjectid: '[0-9a-fA-F]{24}'
byte: '(?=.)(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?'
# Go also takes names, quotes and comments, so this only tells what cannot be an address.
email: '(?s)[^@]+@.+'
hexcolor: '\#?(?:[0-9a-fA-F]{3}){1,2}'
hostname: >-
  (?=.{,255}$) (?!.*[^.]{64})
  (?: [^\x00-\x23%-*,-/:;?@\[-\]_{}\x7f] -? [^\x00-\x23%-*,-/:;?@\[-\]_{}\x7f]*
    | (?: (?!-) [^\x00-\x23%-*,./:;?@\[-\]_{}\x7f]+ (?<!-) \. )+ [^\x00-@\[-`{-\x7f]{2,} )
mac: >-
  (?i) [0-9a-f]{2} ([:-]) (?:[0-9a-f]{2}\1){4} (?:(?:[0-9a-f]{2}\1){2} | (?:[0-9a-f]{2}\1){14})? [0-9a-f]{2}
  | (?:[0-9a-f]{4}\.){2} (?:[0-9a-f]{4}\. | (?:[0-9a-f]{4}\.){7})? [0-9a-f]{4}
ssn: '\d{3}[-\ ]\d{2}[-\ ]\d{4}'
# `*`, a scheme and opaque text, or a path that a scheme and a host may precede. Then a query.
uri: >-
  \* | (?!.*[\x00-\x1f\x7f])
  (?: [A-Za-z][-+.A-Za-z0-9]*: [^/?\n][^?\n]*
    | (?: [A-Za-z][-+.A-Za-z0-9]*:
          (?: // (?: (?:[-\w.~!$&'()*+,;=:]|%[0-9a-fA-F]{2})*+ @ )*+
                 (?: \[ [-\w.~%:]* \] (?::\d*)?
                   | (?!\[) (?= [^/?:@]*+ (?:[/?]|$) | [^/?@]* :\d*+ (?:[/?]|$) )
                     (?:[-\w.~!$&'()*+,;=:\[\]<>"]|[^\x00-\x7f]|%[89a-fA-F][0-9a-fA-F]|%25)*+ )
            | (?!//) )
        | (?=/) )
      (?: / (?:[^?%\n]|%[0-9a-fA-F]{2})*+ )? )
  (?: \? .* )?
uuid: '(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}'
uuid3: '(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?3[0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}'
uuid4: '(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}'
uuid5: '(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?5[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}'
