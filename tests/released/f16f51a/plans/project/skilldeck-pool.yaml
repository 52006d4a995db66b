version: 1
agents:
  reader: {skills: [read]}
