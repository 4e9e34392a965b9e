# Save this as .github/workflows/perch-plan.yaml, and comment.sh as ci/comment.sh.
name: Node plan
on: pull_request
permissions: {contents: read, pull-requests: write}
# A slow run for an older push must not overwrite the comment of a newer one.
concurrency:
  group: perch-plan-${{ github.event.number }}
  cancel-in-progress: true
env:
  PERCH_URL: https://downloads.example.com/perch/linux-amd64/perch
  PERCH_SHA256: replace-with-the-checksum-of-that-file
  # The kinds in the Rollouts' spec.include, such as ImageDigestMirrorSet,MachineConfiguration.
  PERCH_INCLUDE: ""
jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 2, persist-credentials: false}
      - name: Install Perch
        run: |
          curl --fail --silent --show-error --location --output "$RUNNER_TEMP/perch" "$PERCH_URL"
          echo "$PERCH_SHA256  $RUNNER_TEMP/perch" | sha256sum --check
          chmod +x "$RUNNER_TEMP/perch"
      - name: Plan
        run: |
          # The pull request's text is printed below, and must not be taken for workflow commands.
          exec 2>&1
          resume=$(head -c 32 /dev/urandom | sha256sum | cut -c 1-64)
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          git worktree add --quiet --force --detach "$RUNNER_TEMP/old" HEAD^ # HEAD is the pull request merged into its base.
          "$RUNNER_TEMP/perch" plan 'clusters/*/' --from-checkout "$RUNNER_TEMP/old" ${PERCH_INCLUDE:+--include "$PERCH_INCLUDE"} -o markdown >"$RUNNER_TEMP/plan.md"
      - name: Show the plan on the job's page
        if: ${{ !cancelled() }}
        run: test ! -s "$RUNNER_TEMP/plan.md" || cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"
      - name: Comment
        # A pull request from a fork gets a token that cannot write.
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        run: bash ci/comment.sh github "$RUNNER_TEMP/plan.md"
        env:
          COMMENT_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
