// Package gitclone gives sluice test and sluice apply the files of Git
// repositories, as temporary clones that the git program makes.
package gitclone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
)

// timeout ends a clone from a server that stalls. One commit of a large repository takes far less.
const timeout = 5 * time.Minute

// credentialHelper answers git from the environment, which keeps a password out of the list of processes.
const credentialHelper = `!f() { printf 'username=%s\npassword=%s\n' "$SLUICE_GIT_USERNAME" "$SLUICE_GIT_PASSWORD"; }; f`

// noPrompts makes git, ssh and Git Credential Manager fail where they would ask a question.
var noPrompts = []string{"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force", "GCM_INTERACTIVE=never"}

// hookVariables are set while a Git hook runs. They would point the clone at the user's own repository.
var hookVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}

// Clones makes clones, and keeps them until Remove is called.
type Clones struct {
	// Branch is a branch or a tag. If it is set, what follows the repository in a URL is a directory.
	Branch string
	// Username and Password log in over HTTP. Without them, git uses its own configuration.
	Username, Password string

	roots []string
	// names outlives the clones, since results are printed after their removal.
	names []renaming
}

// renaming is a name that only exists during a run, and the one that users know.
type renaming struct{ temporary, shown string }

// Resolve returns paths with each URL replaced by a path in a new clone.
func (c *Clones) Resolve(ctx context.Context, paths []string) ([]string, error) {
	paths = slices.Clone(paths)
	for i, path := range paths {
		if !IsURL(path) {
			continue
		}
		s, err := parse(path, c.Branch)
		if err != nil {
			return nil, err
		}
		if paths[i], err = c.clone(ctx, s); err != nil {
			return nil, fmt.Errorf("clone branch %s of %s: %w", s.branch, s.repository, err)
		}
	}
	return paths, nil
}

// Roots returns the top directory of each clone.
func (c *Clones) Roots() []string { return c.roots }

// Rename returns text with the URL of each repository in place of its clone's temporary directory.
func (c *Clones) Rename(text string) string {
	for _, name := range c.names {
		text = strings.ReplaceAll(text, name.temporary, name.shown)
	}
	return text
}

// Remove deletes the clones. It may be called again.
func (c *Clones) Remove() (err error) {
	for _, root := range c.roots {
		err = errors.Join(err, os.RemoveAll(root))
	}
	c.roots = nil
	return err
}

func (c *Clones) clone(ctx context.Context, s source) (string, error) {
	temporary, err := filepath.Abs(os.TempDir())
	if err == nil {
		temporary, err = filepath.EvalSymlinks(temporary)
	}
	if err != nil {
		return "", err
	}
	root, err := os.MkdirTemp(temporary, "sluice-git-")
	if err != nil {
		return "", err
	}
	c.roots = append(c.roots, root)
	c.names = append(c.names,
		renaming{root, s.repository},
		// A test without a name takes that of its directory, which may be the root.
		renaming{filepath.Base(root), strings.TrimSuffix(filepath.Base(s.repository), ".git")},
	)
	logr.FromContextOrDiscard(ctx).V(1).Info("Cloning", "repository", s.repository, "branch", s.branch, "into", root)
	if err := c.runGit(ctx, s, root); err != nil {
		return "", err
	}
	if err := os.RemoveAll(filepath.Join(root, ".git")); err != nil {
		return "", err
	}
	if err := checkLinks(root); err != nil {
		return "", err
	}
	path := filepath.Join(root, s.directory)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("it has no %s", s.directory)
	}
	return path, nil
}

func (c *Clones) runGit(ctx context.Context, s source, root string) error {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(hookVariables, name)
	})
	env = append(env, noPrompts...)
	username, password := c.Username, c.Password
	if s.login != nil && username+password == "" {
		username = s.login.Username()
		password, _ = s.login.Password()
	}
	var args []string
	if s.origin != "" && username+password != "" {
		if strings.ContainsAny(username+password, "\r\n") {
			return errors.New("the username or password has a line break")
		}
		// The empty helper drops the user's own, which would store the login. Ours answers only for this host.
		args = []string{"-c", "credential.helper=", "-c", "credential." + s.origin + ".helper=" + credentialHelper}
		env = append(env, "SLUICE_GIT_USERNAME="+username, "SLUICE_GIT_PASSWORD="+password)
	}
	// The branch is joined to its flag and the URL follows "--", so that neither can be taken for an option.
	args = append(args, "clone", "--quiet", "--depth=1", "--branch="+s.branch, "--", s.repository, root)

	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("git did not finish in %s", timeout))
	defer cancel()
	git := exec.CommandContext(ctx, "git", args...) //nolint:gosec // No shell is involved, and see the comment on args.
	git.Env = env
	// On an interrupt git ends its own helpers. It is killed if that takes too long.
	git.Cancel = func() error { return git.Process.Signal(os.Interrupt) }
	git.WaitDelay = 5 * time.Second
	said, err := git.CombinedOutput()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // A shared SSH connection may outlive git.
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(said) > 0:
		return errors.New(strings.TrimSpace(string(said)))
	default:
		return err
	}
}

// checkLinks refuses a clone with a link that leads out of it, since the link would be read as one of its files.
func checkLinks(root string) error {
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		// A broken link leads nowhere, and is reported by whoever reads it.
		if target, err := filepath.EvalSymlinks(filepath.Join(root, name)); err == nil && !Contains(root, target) {
			return fmt.Errorf("the link %s leads out of the repository", name)
		}
		return nil
	})
}

// Contains reports whether path is root, or is written as a path below it.
func Contains(root, path string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}
