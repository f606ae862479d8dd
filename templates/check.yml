# daytwo as a GitLab CI/CD component. docs/ci.md shows how to include it.
spec:
  inputs:
    source:
      description: The git URL or the wheel to install daytwo from. Not needed if the image has daytwo.
      default: ""
    image:
      description: An image with git, and with daytwo or Python 3.11 or later.
      default: python:3.13
    name:
      description: The job's name. Not daytwo, which is the name of the bot's commit status.
      default: daytwo-check
    stage:
      description: >-
        Every pipeline has the stage .post, and GitLab creates none for that stage alone. In another stage,
        the job can make a merge request pipeline of its own, which then gates instead of the branch's.
      default: .post
    allow_failure:
      description: Report new errors without failing the pipeline.
      type: boolean
      default: false
---
"$[[ inputs.name ]]":
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  inherit:
    default: [tags, retry, timeout]  # not the scripts, services and caches of the project's own jobs
  needs: []
  interruptible: true
  allow_failure: $[[ inputs.allow_failure ]]
  variables:
    DAYTWO_SOURCE: "$[[ inputs.source ]]"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH
  script:
    - |
      if ! command -v daytwo >/dev/null; then
        tools=$(mktemp -d)
        python3 -m venv "$tools"
        "$tools/bin/pip" install --quiet "${DAYTWO_SOURCE:?set the input source to the git URL or the wheel of daytwo}"
        PATH="$tools/bin:$PATH"
      fi
    - |
      reports="--output codequality=daytwo-codequality.json --output junit=daytwo-junit.xml"
      # Code Quality compares with this branch's report. Its errors are merged already, so they fail nothing.
      if [ "${CI_COMMIT_BRANCH:-}" = "$CI_DEFAULT_BRANCH" ]; then
        daytwo check $reports || [ $? = 1 ] || exit 2
        exit 0
      fi
    - |
      # A merged result stands on the target branch's tip; any other merge request, on its merge base.
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}
      wanted=
      if [ -z "$base" ]; then
        branch=${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}
        base=refs/remotes/origin/$branch
        wanted=+refs/heads/$branch:$base
        git fetch --quiet origin "$wanted"
      fi
      # A shallow clone may stop short of the base.
      for more in --deepen=100 --unshallow; do
        if git merge-base --is-ancestor "$base" HEAD 2>/dev/null; then break; fi
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet "$more" origin "$CI_COMMIT_SHA" $wanted
        fi
      done
      # A promotion is rehearsed from the old tag to the new one, and a shallow clone has neither.
      git diff --quiet -G'(tag|semver|targetRevision)"?:' "$base" HEAD || git fetch --quiet --tags origin || true
    - daytwo check --base "$base" $reports
  artifacts:
    when: always
    reports:
      codequality: daytwo-codequality.json
      junit: daytwo-junit.xml
