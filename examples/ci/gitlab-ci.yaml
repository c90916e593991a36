# Add to .gitlab-ci.yml. The job has no cluster credentials and no decryption
# key. It reads targets.yaml at the top of the repository, and needs the variables:
#   SNAPSHOT_URL    the folder that snapshot-cronjob.yaml uploads to
#   SNAPSHOT_TOKEN  a token that can read it
#   COMMENT_TOKEN   a project access token with the api scope; without it there is no comment
plan:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    CLUSTERS: prod staging
  before_script:
    - go install github.com/gitopsctl/gitopsctl/cmd/gitopsctl@latest # pin a version
    - |
      for cluster in $CLUSTERS; do
        curl --fail --silent --show-error --create-dirs --header "Authorization: Bearer $SNAPSHOT_TOKEN" \
          --output "snapshots/$cluster.json" "$SNAPSHOT_URL/$cluster.json"
      done
  script:
    - |
      # A merged results pipeline runs on the merge into the target, and any other on the branch itself.
      # Naming the base as a branch has the units that follow that branch read from this checkout.
      base=origin/${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-main}
      git update-ref "refs/remotes/$base" "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      plan() { gitopsctl plan -R --targets targets.yaml --base "$base" -o "$1"; }
      plan markdown > plan.md || true
      plan html > plan.html || true
      plan text || exit $?
  after_script:
    - |
      if [ -n "$COMMENT_TOKEN" ] && [ -s plan.md ]; then
        curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $COMMENT_TOKEN" --data-urlencode body@plan.md \
          "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  # Flux and Argo CD apply whatever is merged, so a held plan (4) fails the job too.
  # If gitopsctl syncs every unit, it holds the plan again, and you may add allow_failure: {exit_codes: [4]}.
  artifacts:
    when: always
    expose_as: plan
    paths: [plan.html]
