name: skilldeck
description: Checks, audits and tests a repository's agent skills. It needs no key, and calls no model.
branding:
  icon: check-square
  color: blue

inputs:
  path:
    description: The folder that holds the skills.
    default: .
  commands:
    description: Any of check, audit and test, separated by spaces or commas.
    default: check audit test
  strict:
    description: With true, a warning of check or a stale case fails the job too.
    default: "false"
  target:
    description: The agents whose quirks count in check, such as claude-code,codex.
    default: ""
  junit:
    description: A file for the tests' JUnit report, from the folder that holds the skills.
    default: ""

runs:
  using: composite
  steps:
    - id: download
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/download.sh"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ github.token }}

    # Only a tag has a release. For a branch or a commit, the binary is built once and cached.
    - id: cache
      if: steps.download.outputs.source-hash
      uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/skilldeck
        key: skilldeck-${{ runner.os }}-${{ runner.arch }}-${{ steps.download.outputs.source-hash }}
    - if: steps.download.outputs.source-hash && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/skilldeck"

    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/run.sh"'
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_COMMANDS: ${{ inputs.commands }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_JUNIT: ${{ inputs.junit }}
