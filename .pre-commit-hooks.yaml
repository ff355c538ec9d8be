- id: mdpspec-fmt
  name: mdpspec fmt
  description: Rewrite specs in the canonical layout.
  entry: mdpspec fmt
  language: python
  files: \.mdp$
- id: mdpspec-check
  name: mdpspec check
  description: Build and validate each spec.
  entry: mdpspec check
  language: python
  files: \.mdp$
