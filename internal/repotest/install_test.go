package repotest

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

// version is what these tests publish the source tree as.
const version = "v0.0.1"

func TestInstallFromGit(t *testing.T) {
	skipUnlessSlow(t)
	remote := t.TempDir()
	gitEnv := []string{
		"GIT_CONFIG_GLOBAL=" + filepath.Join(t.TempDir(), "gitconfig"),
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ALLOW_PROTOCOL=file", // so that a mistake here cannot reach the network
	}
	shell{t, remote, gitEnv}.run("git", "init", "--bare")

	tree := []string{"GIT_WORK_TREE=.", "GIT_DIR=" + remote, "GIT_INDEX_FILE=" + filepath.Join(remote, "index")}
	git := shell{t, root, append(tree, gitEnv...)}
	git.run("git", "config", "--global", "user.name", "repotest")
	git.run("git", "config", "--global", "user.email", "repotest@example.com")
	git.run("git", "config", "--global", "url."+fileURL(remote)+".insteadOf", "https://"+modulePath)
	git.run("git", "add", ".")
	git.run("git", "commit", "--message", version)
	git.run("git", "tag", version)

	install(t, append(gitEnv, "GONOPROXY="+modulePath, "GOPROXY="+dependencyProxy(t)))
}

func TestInstallFromProxy(t *testing.T) {
	skipUnlessSlow(t)
	var archive bytes.Buffer
	check(t, zip.CreateFromDir(&archive, module.Version{Path: modulePath, Version: version}, root))

	proxy := t.TempDir()
	versions := filepath.Join(proxy, modulePath, "@v")
	check(t, os.MkdirAll(versions, 0o777))
	write(t, versions, "list", version+"\n")
	write(t, versions, version+".info", fmt.Sprintf(`{"Version": %q}`, version))
	write(t, versions, version+".mod", read(t, "go.mod"))
	write(t, versions, version+".zip", archive.String())

	install(t, []string{"GONOPROXY=none", "GOPROXY=" + fileURL(proxy) + "," + dependencyProxy(t)})
}

// install does as a new user would, in a module and a module cache of its own.
// The environment says where the library is to be had.
func install(t *testing.T, env []string) {
	user := shell{t, t.TempDir(), append(env,
		"GOMODCACHE="+t.TempDir(),
		"GOFLAGS=-modcacherw -trimpath", // the cache can be removed, and builds are shared between runs
		"GOSUMDB=off",                   // the version is made up, and the rest has been verified
		"GOWORK=off",
	)}
	user.run("go", "mod", "init", "example.com/hello")
	user.run("go", "get", modulePath)
	write(t, user.dir, "main.go", read(t, "examples/hello/main.go"))
	wantText(t, user.run("go", "run", "."), "map[coffee:1 tea:1] context deadline exceeded")

	user.run("go", "get", "-tool", modulePath+"/cmd/brewvet")
	user.run("go", "tool", "brewvet", "./...")
	write(t, user.dir, "frozen.go", read(t, "internal/repotest/testdata/frozen.go"))
	wantText(t, user.fail("go", "tool", "brewvet", "./..."), "frozen.go:12:3: freeze:")
}

// dependencyProxy fetches the library's dependencies into the usual module cache,
// and returns the address at which that serves as a proxy.
func dependencyProxy(t *testing.T) string {
	sh := shell{t: t, dir: root}
	sh.run("go", "mod", "download")
	return fileURL(filepath.Join(sh.run("go", "env", "GOMODCACHE"), "cache", "download"))
}

func fileURL(dir string) string {
	return (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(dir))}).String()
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
}
