package gitclone

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// defaultBranch is the one that Kyverno's CLI reads.
const defaultBranch = "main"

// scpLike matches the short form of an SSH URL, such as git@host:team/policies.git.
var scpLike = regexp.MustCompile(`^(\w[\w.-]*@\w[\w.-]*:)(.+)$`)

// IsURL reports whether a path names a repository, and not a local file.
func IsURL(path string) bool {
	return strings.Contains(path, "://") || strings.HasPrefix(path, "git@") && scpLike.MatchString(path)
}

// source is a directory of a branch of a repository.
type source struct {
	// repository is a URL without an HTTP login, so that it can be shown.
	repository, branch, directory string
	// origin is the scheme and host of an HTTP URL, and login is what was written before its host.
	origin string
	login  *url.Userinfo
}

// parse splits a URL after the first segment that ends in .git, or else after the second. The
// rest is a directory if a branch is given, and otherwise the branch.
func parse(text, branch string) (s source, _ error) {
	var prefix, path string
	local := false
	if parts := scpLike.FindStringSubmatch(text); parts != nil {
		prefix, path = parts[1], parts[2]
	} else {
		u, err := url.Parse(text)
		if err != nil {
			return s, errors.New("a Git URL is malformed") // The cause would quote the URL, with any password.
		}
		switch u.Scheme {
		case "http", "https":
			s.login, u.User = u.User, nil
			s.origin = u.Scheme + "://" + u.Host
		case "ssh", "file":
			if _, hasPassword := u.User.Password(); hasPassword {
				return s, errors.New(u.Redacted() + ": only an HTTP URL can have a password")
			}
		default:
			return s, errors.New(u.Redacted() + ": a Git URL starts with https://, http://, ssh://, file:// or git@")
		}
		if u.RawQuery != "" || u.Fragment != "" {
			return s, errors.New("a Git URL can have no query or fragment; name a branch with --git-branch")
		}
		local = u.Scheme == "file"
		path, u.Path, u.RawPath = strings.TrimPrefix(u.EscapedPath(), "/"), "/", ""
		prefix = u.String()
	}

	segments := strings.Split(strings.TrimRight(path, "/"), "/")
	end := 1 + slices.IndexFunc(segments, func(segment string) bool { return strings.HasSuffix(segment, ".git") })
	switch {
	case end > 0:
	case local:
		end = len(segments)
	default:
		end = min(2, len(segments))
	}
	s.repository = prefix + strings.Join(segments[:end], "/")
	rest, err := url.PathUnescape(strings.Join(segments[end:], "/"))
	switch {
	case err != nil:
		return s, err
	case branch != "" && rest != "" && !filepath.IsLocal(rest):
		return s, errors.New(s.repository + ": the directory " + rest + " is outside the repository")
	case branch != "":
		s.branch, s.directory = branch, rest
	case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
		return s, errors.New(prefix + path + ": a URL must name a Git repository; download a single file first")
	default:
		s.branch = cmp.Or(rest, defaultBranch)
	}
	return s, nil
}
