//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const postgresPrograms = "/usr/lib/postgresql/*/bin"

// startBackends starts the twin and examples/backend. Each has a database of its own
// in one PostgreSQL cluster, and they share upstreams that answer at once.
func (t trial) startBackends(g *processGroup) ([]entrant, error) {
	cluster, err := startPostgres(g)
	if err != nil {
		return nil, err
	}
	program, err := g.build("bench/backend/upstreams")
	if err != nil {
		return nil, err
	}
	_, upstreamFlags, err := g.startUntil(g.command(program), "flags:")
	if err != nil {
		return nil, err
	}
	var entrants []entrant
	for i, dir := range []string{"bench/backend", "examples/backend"} {
		database, err := cluster.createDatabase(fmt.Sprint("bank", i))
		if err != nil {
			return nil, err
		}
		server, port, err := startBackend(g, dir, append(strings.Fields(upstreamFlags), "-db", database, "-rate", "1000000"))
		if err != nil {
			return nil, err
		}
		e, err := g.startLoad(t, server, port)
		if err != nil {
			return nil, err
		}
		entrants = append(entrants, e)
	}
	return entrants, nil
}

// startBackend sends the service's log, a line for each request, to a file.
func startBackend(g *processGroup, dir string, args []string) (*process, int, error) {
	logFile, err := os.CreateTemp(g.dir, "log")
	if err != nil {
		return nil, 0, err
	}
	defer logFile.Close()
	server, port, err := g.startExample(dir, logFile, args...)
	if err != nil {
		logged, _ := os.ReadFile(logFile.Name()) // only to explain err
		return nil, 0, fmt.Errorf("%w%s", err, logged)
	}
	return server, port, nil
}

// bankClient opens two accounts that no other client uses, so that no transfer waits
// for a lock.
func bankClient(work string, c httpConn, i int) client {
	account := func(name string) string {
		return fmt.Sprintf(`{"id":"%s%d","currency":"EUR","balance":1000000}`+"\n", name, i)
	}
	payer, payee := account("payer"), account("payee")
	c.want("POST /accounts", payer, payer)
	c.want("POST /accounts", payee, payee)
	if work == accountWork {
		return func() { c.want(fmt.Sprint("GET /accounts/payer", i), "", payer) }
	}
	sent := 0
	return func() {
		sent++
		transfer := fmt.Sprintf(`{"id":"%d-%d","from":"payer%[1]d","to":"payee%[1]d","amount":1}`+"\n", i, sent)
		c.want("POST /transfers", transfer, transfer)
	}
}

// A postgres is a new cluster. It has no TCP port, only a socket in a private directory.
type postgres struct {
	group    *processGroup
	programs string
	dir      string
	owner    *syscall.Credential // nil for the current user
}

func startPostgres(g *processGroup) (*postgres, error) {
	installed, _ := filepath.Glob(postgresPrograms) // the pattern is well formed
	if len(installed) == 0 {
		return nil, errors.New("there is no " + postgresPrograms + "; install Debian's postgresql")
	}
	p := &postgres{group: g, programs: installed[len(installed)-1], dir: g.dir}
	if os.Geteuid() == 0 {
		if err := p.leaveRoot(); err != nil {
			return nil, err
		}
	}
	if err := p.command("initdb", "-D", "data", "-U", "postgres", "--auth=trust", "--no-locale", "-E", "UTF8", "--no-sync").Run(); err != nil {
		return nil, fmt.Errorf("initdb: %w", err)
	}
	server := p.command("postgres", "-D", "data", "-k", p.dir, "-c", "listen_addresses=", "-c", "fsync=off")
	server.Stderr = nil
	_, _, err := g.startUntil(server, "ready to accept connections")
	return p, err
}

// leaveRoot gives the cluster to the user postgres, since it refuses to run as root.
func (p *postgres) leaveRoot() error {
	owner, err := user.Lookup("postgres")
	if err != nil {
		return err
	}
	uid, uidErr := strconv.Atoi(owner.Uid)
	gid, gidErr := strconv.Atoi(owner.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	// The group's directory holds programs that root runs, so it stays root's.
	p.dir = filepath.Join(p.group.dir, "postgres")
	return errors.Join(os.Chmod(p.group.dir, 0o711), os.Mkdir(p.dir, 0o700), os.Chown(p.dir, uid, gid))
}

func (p *postgres) command(program string, args ...string) *exec.Cmd {
	command := p.group.command(filepath.Join(p.programs, program), args...)
	command.Dir = p.dir
	command.SysProcAttr.Credential = p.owner
	return command
}

// createDatabase returns the URL of an empty database.
func (p *postgres) createDatabase(name string) (string, error) {
	if err := p.command("createdb", "-h", p.dir, "-U", "postgres", name).Run(); err != nil {
		return "", fmt.Errorf("createdb: %w", err)
	}
	return "postgres://postgres@/" + name + "?host=" + p.dir, nil
}
