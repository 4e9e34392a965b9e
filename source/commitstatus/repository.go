package commitstatus

import (
	"errors"
	"net/url"
	"strings"

	"nodeperch.dev/perch/api/v1alpha1"
)

// dialect is what differs between the Git hosts.
type dialect struct {
	// api follows the root of a self-hosted server, and file follows a repository to show a file on a branch.
	api, file           string
	failure, superseded string
	// right is what a token needs.
	right string
	// gone are the host's words for a commit that can take no status, however often Perch tries.
	gone []string
}

func dialectOf(host v1alpha1.GitHost) dialect {
	return map[v1alpha1.GitHost]dialect{
		v1alpha1.GitHub: {"/api/v3", "blob", "failure", "error", `the permission "Commit statuses: write"`, []string{"No commit found for SHA", "maximum number of statuses"}},
		v1alpha1.GitLab: {"/api/v4", "-/blob", "failed", "canceled", "the scope api, and the right to push to the branch", []string{"404 Commit Not Found", "References for commit Not Found"}},
		v1alpha1.Gitea:  {"/api/v1", "src/branch", "failure", "warning", "the scope write:repository", nil},
	}[host]
}

// Repository is where a source's commits get their statuses.
type Repository struct {
	dialect
	host v1alpha1.GitHost
	// source is the URL that Git uses. web is the root of the host's pages, and root that of its API.
	source, web, root url.URL
}

// NewRepository works out the addresses of a source's host, and connects to nothing. The spec's address may be that of the
// API or that of the host's pages.
func NewRepository(spec v1alpha1.CommitStatus, source *url.URL) (*Repository, error) {
	r := &Repository{dialect: dialectOf(spec.Type), host: spec.Type, source: *source, web: url.URL{Scheme: source.Scheme, Host: source.Host}}
	if source.Scheme == "ssh" {
		r.web = url.URL{Scheme: "https", Host: source.Hostname()}
	}
	if spec.Address != "" {
		given, err := url.Parse(strings.TrimSuffix(strings.TrimRight(spec.Address, "/"), r.api))
		if err != nil || given.Host == "" {
			return nil, errors.New("commitStatus.address must be a URL such as https://git.example.com" + r.api)
		}
		r.web = *given
	}
	// The servers that GitHub itself runs have their API on a host of its own.
	name := strings.TrimPrefix(strings.ToLower(r.web.Host), "api.")
	if r.root = r.web; spec.Type == v1alpha1.GitHub && (name == "github.com" || strings.HasSuffix(name, ".ghe.com")) {
		r.web.Host, r.root.Host = name, "api."+name
	} else {
		r.root.Path += r.api
	}
	return r, nil
}

// URL returns the address of the repository's pages.
func (r *Repository) URL() string { return r.web.JoinPath(r.nameOf(&r.source)).String() }

// IsOnSourceHost reports whether the API is on the host that the source's credentials are meant for.
func (r *Repository) IsOnSourceHost() bool {
	return strings.EqualFold(r.web.Hostname(), r.source.Hostname())
}

// Link returns the address at which the host shows a file on a branch of a repository. It is "" for a repository on another
// host, whose kind is unknown.
func (r *Repository) Link(repository *url.URL, branch, file string) string {
	if !strings.EqualFold(repository.Hostname(), r.source.Hostname()) {
		return ""
	}
	return r.web.JoinPath(r.nameOf(repository), r.file, branch, file).String()
}

// nameOf returns a repository's name on the host, such as ops/nodes. Over HTTP, the name follows the folder that the host is served under.
func (r *Repository) nameOf(repository *url.URL) string {
	name := repository.Path
	if repository.Scheme != "ssh" {
		name = strings.TrimPrefix(name, r.web.Path+"/")
	}
	return strings.TrimSuffix(strings.Trim(name, "/"), ".git")
}

// statusURL returns the address that takes a commit's statuses.
func (r *Repository) statusURL(revision string) string {
	if r.host == v1alpha1.GitLab {
		return r.root.String() + "/projects/" + url.PathEscape(r.nameOf(&r.source)) + "/statuses/" + revision
	}
	return r.root.JoinPath("repos", r.nameOf(&r.source), "statuses", revision).String()
}
