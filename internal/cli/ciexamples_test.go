package cli_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/internal/installed"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

const (
	ciExamples = "../../examples/ci/"
	ciBot      = "github-actions[bot]"
	// ciDownload is what the jobs install. It runs the perch that TestMain has put on the PATH.
	ciDownload = "#!/bin/sh\nexec perch \"$@\"\n"
)

// ciComment has the fields of both a comment on GitHub and a note on GitLab. Each API sets only its own author.
type ciComment struct {
	ID     int               `json:"id"`
	Body   string            `json:"body"`
	User   map[string]string `json:"user,omitempty"`
	Author map[string]string `json:"author,omitempty"`
}

// commentAPI simulates the comments of one pull request, as GitHub or GitLab documents them.
type commentAPI struct {
	list, update string
	by           func(name string) ciComment

	mutex    sync.Mutex
	comments []ciComment
}

func (api *commentAPI) add(author, body string) {
	comment := api.by(author)
	comment.ID, comment.Body = len(api.comments), body
	api.comments = append(api.comments, comment)
}

func (api *commentAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api.mutex.Lock()
	defer api.mutex.Unlock()
	var sent ciComment
	_ = json.NewDecoder(r.Body).Decode(&sent) // A GET has no body.
	call := r.Method + " " + r.URL.Path
	switch id, err := strconv.Atoi(strings.TrimPrefix(call, api.update)); {
	case call == "GET /perch":
		fmt.Fprint(w, ciDownload)
	case r.Header.Get("Authorization") != "Bearer s3cret":
		w.WriteHeader(http.StatusUnauthorized)
	case call == "GET /user":
		fmt.Fprintf(w, `{"username": %q}`, ciBot)
	case call == "GET "+api.list:
		page, _ := strconv.Atoi(r.FormValue("page"))
		size, _ := strconv.Atoi(r.FormValue("per_page"))
		_ = json.NewEncoder(w).Encode(api.comments[min((page-1)*size, len(api.comments)):min(page*size, len(api.comments))])
	case call == "POST "+api.list:
		api.add(ciBot, sent.Body)
	case err == nil:
		api.comments[id].Body = sent.Body
	default:
		http.NotFound(w, r)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// ciScripts returns a script for each step of the GitHub job, and the one script of the GitLab job.
func ciScripts(t *testing.T) (github []string, gitlab string) {
	var files struct {
		Jobs struct {
			Plan struct{ Steps []struct{ Run string } }
		}
		Job struct{ Script []string } `json:"perch-plan"`
	}
	for _, name := range []string{"github-actions.yaml", "gitlab-ci.yaml"} {
		if err := yaml.Unmarshal(must(os.ReadFile(ciExamples+name))(t), &files); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range files.Jobs.Plan.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("an expression in a script would let text become a command:\n%s", step.Run)
		}
		github = append(github, step.Run)
	}
	return github, strings.Join(files.Job.Script, "\n")
}

func TestCIExamples(t *testing.T) {
	installed.Need(t, "bash", "curl", "jq", "sha256sum")
	github, gitlab := ciScripts(t)
	t.Run("github", func(t *testing.T) {
		keepsOneComment(t, github, &commentAPI{
			list: "/repos/ops/nodes/issues/7/comments", update: "PATCH /repos/ops/nodes/issues/comments/",
			by: func(name string) ciComment { return ciComment{User: map[string]string{"login": name}} },
		})
	})
	t.Run("gitlab", func(t *testing.T) {
		keepsOneComment(t, []string{gitlab}, &commentAPI{
			list: "/projects/3/merge_requests/7/notes", update: "PUT /projects/3/merge_requests/7/notes/",
			by: func(name string) ciComment { return ciComment{Author: map[string]string{"username": name}} },
		})
	})
}

func keepsOneComment(t *testing.T, scripts []string, api *commentAPI) {
	const others = 120 // They fill more than a page.
	for range others {
		api.add("someone", "<!-- perch-plan -->\nnot the job's")
	}
	server := httptest.NewServer(api)
	defer server.Close()
	dir := t.TempDir()
	repo := must(gitserver.Start(t.Context(), dir))(t)
	defer repo.Stop()
	base := must(repo.Push(t.Context(), "Start", gitserver.Files{
		"ci/comment.sh": string(must(os.ReadFile(ciExamples + "comment.sh"))(t)), "clusters/same/kustomization.yaml": "resources: []\n",
	}))(t)

	const folder = "clusters/$(exit 3) \"x\""
	var include string
	files := gitserver.Files{}
	run := func(spec string, passes bool, want string) {
		t.Helper()
		files[folder+"/config.yaml"] = `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 50-site, labels: {machineconfiguration.openshift.io/role: worker}}, spec: ` + spec + "}"
		head := must(repo.Push(t.Context(), "Change", files))(t)
		temp, passed, log := t.TempDir(), true, ""
		// The steps after the plan run even if it fails.
		for _, script := range slices.Concat([]string{"git clone --quiet --depth 2 " + repo.URL + " ."}, scripts) {
			command := exec.CommandContext(t.Context(), "bash", "-e", "-c", "mkdir -p checkout; cd checkout\n"+script)
			command.Dir, command.Env = temp, []string{
				"PATH=" + os.Getenv("PATH"), "TMPDIR=" + temp, "GIT_CONFIG_NOSYSTEM=1", "COMMENT_TOKEN=s3cret", "PERCH_INCLUDE=" + include,
				"PERCH_URL=" + server.URL + "/perch", fmt.Sprintf("PERCH_SHA256=%x", sha256.Sum256([]byte(ciDownload))),
				"RUNNER_TEMP=" + temp, "GITHUB_STEP_SUMMARY=" + filepath.Join(temp, "summary"),
				"GITHUB_API_URL=" + server.URL, "GITHUB_REPOSITORY=ops/nodes", "PULL_REQUEST=7",
				"CI_API_V4_URL=" + server.URL, "CI_MERGE_REQUEST_PROJECT_ID=3", "CI_MERGE_REQUEST_IID=7", "CI_MERGE_REQUEST_DIFF_BASE_SHA=" + base,
			}
			output, err := command.CombinedOutput()
			passed, log = passed && err == nil, log+string(output)
		}
		api.mutex.Lock()
		defer api.mutex.Unlock()
		last := api.comments[len(api.comments)-1].Body
		if passed != passes || len(api.comments) != others+1 || !strings.Contains(last, want) || strings.Contains(log, "s3cret") {
			t.Fatalf("the job passed: %t. The last of %d comments is:\n%s\nwant %q. The log is:\n%s", passed, len(api.comments), last, want, log)
		}
		base = head
	}
	run("{kernelArguments: [audit=1]}", true, "|---|\n| `"+folder+"` | `worker` | Reboot | 0 |\n| `clusters/same` | - | No changes | 0 |\n")
	run("{kernelArgs: [audit=1]}", false, "Refused: 1 problem")
	include = "ImageDigestMirrorSet,ImageTagMirrorSet"
	run("{}}\n---\n{apiVersion: config.openshift.io/v1, kind: ImageDigestMirrorSet, metadata: {name: site}, spec: {}", true, "added ImageDigestMirrorSet `site`")
	files["clusters/same"] = ""
	run("{}", true, "| `clusters/same` | - | Deleted: its Rollout stops taking commits | 1 |")
	scripts = []string{"bash ci/comment.sh " + path.Base(t.Name()) + " missing.md"}
	run("{}", true, "could not be planned")
}
