#!/usr/bin/env bash
# The action's last step. Every command runs, even after one has failed, so that a pull request
# gets all its annotations at once.
set -uo pipefail

check=(check --format github)
audit=(audit --format github)
test=(test --replay)

case "$INPUT_STRICT" in
  true)
    check+=(--strict)
    test+=(--strict)
    ;;
  false) ;;
  *)
    echo "::error::the input strict must be true or false"
    exit 2
    ;;
esac
[ -z "$INPUT_TARGET" ] || check+=(--target "${INPUT_TARGET// /}")
[ -z "$INPUT_JUNIT" ] || test+=(--junit "$INPUT_JUNIT")

# With `-d ''` it reads a list that is written on several lines, too.
IFS=$', \n' read -r -d '' -a commands <<< "$INPUT_COMMANDS"
if [ ${#commands[@]} -eq 0 ]; then
  echo "::error::the input commands is empty; give any of check, audit and test"
  exit 2
fi

status=0
for command in "${commands[@]}"; do
  case "$command" in
    check) skilldeck -C "$INPUT_PATH" "${check[@]}" || status=1 ;;
    audit) skilldeck -C "$INPUT_PATH" "${audit[@]}" || status=1 ;;
    test) skilldeck -C "$INPUT_PATH" "${test[@]}" || status=1 ;;
    *)
      echo "::error::the input commands has \"$command\"; give any of check, audit and test"
      exit 2
      ;;
  esac
done
exit $status
