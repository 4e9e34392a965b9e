# Add this to .gitlab-ci.yml, save comment.sh as ci/comment.sh, and set the masked variable COMMENT_TOKEN.
perch-plan:
  # Any image with bash, curl, git and jq will do.
  image: registry.example.com/ops/ci-tools:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # A slow run for an older push must not overwrite the comment of a newer one.
  interruptible: true
  resource_group: perch-plan-$CI_MERGE_REQUEST_IID
  variables:
    PERCH_URL: https://downloads.example.com/perch/linux-amd64/perch
    PERCH_SHA256: replace-with-the-checksum-of-that-file
    # The kinds in the Rollouts' spec.include, such as ImageDigestMirrorSet,MachineConfiguration.
    PERCH_INCLUDE: ""
  script:
    - work=$(mktemp -d)
    - curl --fail --silent --show-error --location --output "$work/perch" "$PERCH_URL"
    - echo "$PERCH_SHA256  $work/perch" | sha256sum -c
    - chmod +x "$work/perch"
    # The first variable is set only in a merged results pipeline, whose commit already has the target branch in it.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - git fetch --quiet --depth 1 origin "$base"
    - git worktree add --quiet --detach "$work/old" "$base"
    - status=0
    - '"$work/perch" plan "clusters/*/" --from-checkout "$work/old" ${PERCH_INCLUDE:+--include "$PERCH_INCLUDE"} -o markdown >"$work/plan.md" || status=$?'
    # A pipeline in a fork has no token.
    - if [ -n "${COMMENT_TOKEN:-}" ]; then bash ci/comment.sh gitlab "$work/plan.md"; else cat "$work/plan.md"; fi
    - exit "$status"
