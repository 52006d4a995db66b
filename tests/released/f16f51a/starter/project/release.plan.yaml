summary: Sort the commits and work out the next version
steps:
  - id: sort
    skill: triage
    intent: Group the commits
    args: {commits: ["feat: export to CSV", "fix: crash on empty files"]}
  - id: bump
    skill: next-version
    intent: Choose the version
    args: {current: 1.3.2}
    inputs: {groups: sort.groups}
