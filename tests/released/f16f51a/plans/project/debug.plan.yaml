version: 1
summary: "debug_issue: the gate"
steps:
- id: researcher
  skill: flow-research
  agent: researcher
  intent: the gate
  inputs: {}
- id: debugger
  skill: flow-debug
  agent: debugger
  intent: the gate
  inputs:
    researcher: researcher
  writes:
  - "**"
- id: verifier
  skill: flow-verify
  agent: verifier
  intent: the gate
  inputs:
    researcher: researcher
    debugger: debugger
