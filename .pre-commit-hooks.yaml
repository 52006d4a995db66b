- id: skilldeck
  name: skilldeck check
  description: Finds what would make an agent drop or misread a skill.
  entry: skilldeck check --format concise
  language: rust
  # A change to one file can break another skill, and the whole project takes milliseconds.
  pass_filenames: false
  files: '(?i)(skill\.(md|js)$|evals|references/|scripts/)'
