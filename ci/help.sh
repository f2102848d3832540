# Sourced first by each script: -h and --help print the comment at its top.
if [[ ${1:-} =~ ^(-h|--help)$ ]]; then
    exec sed -n '1d; /^#/!q; s/^# \?//p' "$0"
fi
