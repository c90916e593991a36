# Copy to .github/workflows/plan.yaml. The job has no cluster credentials and no
# decryption key. It reads targets.yaml at the top of the repository, and needs:
#   variable SNAPSHOT_URL    the folder that snapshot-cronjob.yaml uploads to
#   secret   SNAPSHOT_TOKEN  a token that can read it
name: plan
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      # This checks out the pull request merged into its base, which is then HEAD^1.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Keep charts and renders from run to run
        uses: actions/cache@v4
        with:
          path: ~/.cache/gitopsctl
          key: gitopsctl-${{ github.sha }}
          restore-keys: gitopsctl-
      - name: Install gitopsctl
        run: go install github.com/gitopsctl/gitopsctl/cmd/gitopsctl@latest # pin a version
      - name: Fetch the snapshots
        env:
          CLUSTERS: prod staging
          SNAPSHOT_URL: ${{ vars.SNAPSHOT_URL }}
          SNAPSHOT_TOKEN: ${{ secrets.SNAPSHOT_TOKEN }}
        run: |
          for cluster in $CLUSTERS; do
            curl --fail --silent --show-error --create-dirs --header "Authorization: Bearer $SNAPSHOT_TOKEN" \
              --output "snapshots/$cluster.json" "$SNAPSHOT_URL/$cluster.json"
          done
      - name: Plan
        run: |
          # Naming the base as a branch has the units that follow that branch read from this checkout.
          base=origin/${GITHUB_BASE_REF:-main}
          git update-ref "refs/remotes/$base" 'HEAD^1'
          plan() { gitopsctl plan -R --targets targets.yaml --base "$base" -o "$1"; }
          code=0
          plan markdown > "$RUNNER_TEMP/plan.md" || code=$?
          plan html > "$RUNNER_TEMP/plan.html" || true
          plan github || true
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
          # Flux and Argo CD apply whatever is merged, so a held plan (4) fails the job too.
          # If gitopsctl syncs every unit, it holds the plan again, and you may let 4 pass.
          exit "$code"
      - name: Keep the HTML report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}/plan.html
      - name: Comment
        # A fork's token cannot write comments.
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          [ -s "$RUNNER_TEMP/plan.md" ] || exit 0
          issues="repos/$GITHUB_REPOSITORY/issues"
          id=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.type == "Bot" and (.body | contains("<!-- gitopsctl plan -->"))) | .id' | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$RUNNER_TEMP/plan.md"
          else
            gh api --silent "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/plan.md"
          fi
