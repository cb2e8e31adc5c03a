%YAML 1.1
%TAG !e! tag:example.org,2000:%C3%A9/
---
!e!thing
a: &x [1, { b: c }, "q\u00e9\x41\n"]
d: *x
[k]: "it's"
...
