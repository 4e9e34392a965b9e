#!/usr/bin/env bash
# Usage: comment.sh github|gitlab FILE
# Makes FILE the text of the pull request's one comment by this job. It needs curl, jq, and a token in COMMENT_TOKEN.
set -euo pipefail

forge=${1:?name github or gitlab} plan=${2:?name the file with the plan}
: "${COMMENT_TOKEN:?set it to a token that may comment}"
marker='<!-- perch-plan -->'
page_size=100

# The token goes through a pipe, because other users of the machine can read a command's arguments.
api() {
	curl --fail --silent --show-error --max-time 60 --header 'Content-Type: application/json' \
		--header @<(printf 'Authorization: Bearer %s\n' "$COMMENT_TOKEN") "$@"
}

case $forge in
github)
	comments=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$PULL_REQUEST/comments
	comment=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/comments
	update=PATCH
	author=${COMMENT_AUTHOR:-'github-actions[bot]'} # A job's token cannot ask whose it is.
	;;
gitlab)
	comments=$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
	comment=$comments
	update=PUT
	author=$(api "$CI_API_V4_URL/user" | jq --raw-output .username)
	;;
*)
	echo "there is no forge $forge; name github or gitlab" >&2
	exit 2
	;;
esac

# The author is compared too, because anyone can start a comment with the marker.
for ((page = 1; ; page++)); do
	listed=$(api --retry 3 "$comments?per_page=$page_size&page=$page")
	id=$(jq --arg marker "$marker" --arg author "$author" \
		'first(.[] | select((.user.login // .author.username) == $author and (.body | startswith($marker))) | .id)' <<<"$listed")
	if [ -n "$id" ] || [ "$(jq length <<<"$listed")" -lt "$page_size" ]; then
		break
	fi
done

# The plan passes through jq alone, so no shell reads it. Without a plan, the comment must not go on showing an older one.
body() {
	echo "$marker"
	if [ -s "$plan" ]; then
		cat "$plan"
	else
		printf '## Perch plan\n\nThe latest push could not be planned. The log of the job says why.\n'
	fi
}

method=POST target=$comments
if [ -n "$id" ]; then
	method=$update target=$comment/$id
fi
body | jq --raw-input --slurp '{body: .}' | api --request "$method" --data-binary @- --output /dev/null "$target"
