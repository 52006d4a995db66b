# The spawn rules that ship, and their agent types. A project's skilldeck-pool.yaml replaces any by name.
version: 1
agents:
  researcher: {skills: [flow-research], tools: ["#read"]}
  planner: {skills: [flow-plan], tools: ["#read"]}
  roadmapper: {skills: [flow-roadmap], tools: ["#read"]}
  synthesizer: {skills: [flow-synthesize], tools: ["#read"]}
  executor: {skills: [flow-execute], limits: {concurrent_tasks: 1}}
  debugger: {skills: [flow-debug], limits: {concurrent_tasks: 1}}
  verifier: {skills: [flow-verify], tools: ["#read", shell]}
workflows:
  plan_phase: {before: [researcher], main: [planner], after: [synthesizer]}
  execute_phase: {before: [planner], main: [executor], after: [verifier]}
  new_project: {before: [researcher], main: [roadmapper], after: [synthesizer]}
  debug_issue: {before: [researcher], main: [debugger], after: [verifier]}
  verify_work: {main: [verifier], after: [synthesizer]}
