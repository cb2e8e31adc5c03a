- |2+
   kept

- >-
  folded é
  text
- - nested # comment
  - !!str 1
---
second
