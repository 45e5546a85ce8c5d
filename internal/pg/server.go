package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// A Server is a data directory in a sandbox, and the postmaster that may be running on it.
type Server struct {
	Name string // the data directory's name in the sandbox
	User string // the superuser that connects; empty for postgres

	box         *Sandbox
	port        int // only names the socket
	postmaster  *postmaster
	control     *pgx.Conn
	configured  bool
	summaries   string // their folder, in the sandbox's side; set by the first Start
	tablespaces int    // made so far outside the data directory
	earlierLog  earlierLog
	cancels     atomic.Int32    // statements that we have cancelled
	isolated    atomic.Bool     // its socket is hidden from its standby
	settings    []model.Setting // of the last Start

	unreachable atomic.Pointer[string]
}

// A postmaster is one run of a server.
type postmaster struct {
	cmd        *exec.Cmd
	done       chan struct{}
	err        error // valid once done is closed
	terminated int   // backends that we have terminated
	stopping   bool  // we have asked it to
}

func (l *postmaster) ended() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// NewServer adopts a data directory.
func (b *Sandbox) NewServer(name string) *Server {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &Server{Name: name, box: b, port: len(b.servers) + 1}
	b.servers = append(b.servers, s)
	return s
}

// Dir returns the data directory.
func (s *Server) Dir() string { return s.box.Path(s.Name) }

// Configure appends to postgresql.conf.
func (s *Server) Configure(settings []model.Setting) error {
	s.configured = true
	var text strings.Builder
	for _, setting := range settings {
		text.WriteString(setting.String() + "\n")
	}
	return s.box.WriteFile(filepath.Join(s.Name, "postgresql.conf"), strings.NewReader(text.String()))
}

// arguments are those of postgres, with some settings and then the fixed ones.
func (s *Server) arguments(settings []model.Setting) []string {
	args := []string{"-D", s.Dir()}
	for _, setting := range slices.Concat(settings, s.placeSettings(), fixedSettings(), []model.Setting{logLevel(settings)}, s.recycling(settings)) {
		args = append(args, "-c", setting.Name+"="+setting.Value)
	}
	return args
}

// Start runs the server and waits until it accepts connections. The settings
// last for this run only, and so stay out of its backups. Among them,
// log_min_messages takes effect only if it is one of the debug levels.
func (s *Server) Start(ctx context.Context, settings ...model.Setting) error {
	s.settings = settings
	args := s.arguments(settings)
	// A template's server is never configured, and must keep all its files in its own folder.
	if s.configured {
		if err := s.placeSummaries(); err != nil {
			return err
		}
	}
	log, err := s.box.createIn(s.box.root, s.Name+".log", privateFile)
	if err != nil {
		return err
	}
	defer log.Close()
	// Stop and Kill end the server, not ctx.
	l := &postmaster{cmd: s.box.command(context.Background(), syscall.SIGQUIT, "postgres", args...), done: make(chan struct{})}
	l.cmd.Stdout, l.cmd.Stderr = log, log
	if err := l.cmd.Start(); err != nil {
		return fmt.Errorf("starting postgres: %w", err)
	}
	s.postmaster = l
	go func() {
		l.err = l.cmd.Wait()
		close(l.done)
	}()
	return Until(ctx, func() (bool, error) {
		lines, _ := readPIDFile(filepath.Join(s.Dir(), pidFile))
		return lines != nil && strings.HasPrefix(lines[statusLine], "ready"), s.Died()
	})
}

// Restart starts a stopped server as it was last started, with some more settings.
func (s *Server) Restart(ctx context.Context, more ...model.Setting) error {
	return s.Start(ctx, slices.Concat(s.settings, more)...)
}

// A DeathError is a server exiting when nobody here asked it to.
type DeathError struct {
	Server *Server
	Signal syscall.Signal // what killed the postmaster itself, or 0
}

func (e *DeathError) Error() string {
	if e.Signal != 0 {
		return fmt.Sprintf("server %s was killed by signal %d (%v)", e.Server.Name, e.Signal, e.Signal)
	}
	return fmt.Sprintf("server %s exited: %s", e.Server.Name, LastComplaint(e.Server.Log()))
}

// Died returns a *DeathError if the server should be running and is not.
func (s *Server) Died() error {
	if s.postmaster == nil || !s.postmaster.ended() {
		return nil
	}
	death := &DeathError{Server: s}
	if failure, ok := errors.AsType[*ProgramError](programError("postgres", s.postmaster.err, "")); ok {
		death.Signal = failure.Signal
	}
	return death
}

// Running reports whether the server has been started and not stopped since.
func (s *Server) Running() bool { return s.postmaster != nil }

// signal reaches the postmaster even behind a wrapper script. Its children have groups of their own.
func (s *Server) signal(sig syscall.Signal) {
	if s.postmaster != nil && s.Died() == nil {
		_ = syscall.Kill(-s.postmaster.cmd.Process.Pid, sig) // it may have just exited
	}
}

// Stop shuts the server down cleanly.
func (s *Server) Stop(ctx context.Context) error {
	if err := s.Died(); err != nil {
		return err
	}
	s.closeControl()
	s.postmaster.stopping = true
	s.signal(syscall.SIGINT)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.postmaster.done:
	}
	if s.postmaster.err != nil {
		return s.Died()
	}
	s.postmaster = nil
	return nil
}

// Kill stops the server in immediate mode, as a crash would, if it is running.
func (s *Server) Kill() {
	if s.postmaster == nil {
		return
	}
	s.signal(syscall.SIGQUIT)
	select {
	case <-s.postmaster.done:
	case <-time.After(time.Second):
		s.signal(syscall.SIGKILL)
		<-s.postmaster.done
	}
	if s.postmaster.err != nil {
		s.clearRemains()
	}
	s.closeControl()
	s.postmaster = nil
	if s.isolated.Load() {
		_ = s.box.side.Remove(s.socket()) // the sandbox's end would remove it too
		s.isolated.Store(false)
	}
}

// clearRemains does what a postmaster that was killed could not, so that another can start in its place.
func (s *Server) clearRemains() {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	_ = Until(ctx, func() (bool, error) { // at worst the next start is refused
		children := processesIn(s.Dir())
		for _, p := range children {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have just exited
		}
		return len(children) == 0, nil
	})
	reapServer(s.Dir())
	// It may still say "ready", which Start would believe.
	_ = s.box.root.Remove(filepath.Join(s.Name, pidFile))
}

// Connect opens a connection for the tool, whatever the case has set for its roles and databases.
func (s *Server) Connect(ctx context.Context, database string) (*pgx.Conn, error) {
	return s.ConnectWith(ctx, database, s.box.env.own)
}

// ConnectWith opens a connection as the superuser. It can only ever dial this server's socket.
func (s *Server) ConnectWith(ctx context.Context, database string, settings []model.Setting) (*pgx.Conn, error) {
	config := s.box.env.connection.Copy()
	config.Database, config.ValidateConnect = database, nil
	config.User = cmp.Or(s.User, config.User)
	config.RuntimeParams = map[string]string{"client_encoding": "UTF8"}
	for _, setting := range settings {
		config.RuntimeParams[setting.Name] = setting.Value
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(s.box.side.Name(), s.socket()))
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		if answer, ok := errors.AsType[*pgconn.PgError](err); ok && answer.SeverityUnlocalized == "PANIC" {
			s.unreachable.Store(&database)
		}
		return nil, fmt.Errorf("connecting to database %s of server %s: %w", database, s.Name, err)
	}
	return conn, nil
}

// Unreachable returns the database whose backend has answered a connection with a PANIC, or "".
func (s *Server) Unreachable() string {
	if database := s.unreachable.Load(); database != nil {
		return *database
	}
	return ""
}

// Control returns the tool's own connection, which no step of a case uses.
func (s *Server) Control(ctx context.Context) (_ *pgx.Conn, err error) {
	if s.control == nil || s.control.IsClosed() {
		s.control, err = s.Connect(ctx, "postgres")
	}
	return s.control, err
}

// Exec runs statements on the control connection and returns the first value of the last, if any.
func (s *Server) Exec(ctx context.Context, sql string) (string, error) {
	conn, err := s.Control(ctx)
	if err != nil {
		return "", err
	}
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", fmt.Errorf("running %q on server %s: %w", sql, s.Name, err)
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0]), nil
	}
	return "", nil
}

// Await waits until a query on the control connection returns true.
func (s *Server) Await(ctx context.Context, condition string) error {
	return Until(ctx, func() (bool, error) {
		answer, err := s.Exec(ctx, condition)
		return answer == "t", err
	})
}

func (s *Server) closeControl() {
	if s.control != nil {
		_ = s.control.Close(context.Background()) // the server may be gone
		s.control = nil
	}
}

// ClientArgs point one of PostgreSQL's client programs at the server.
func (s *Server) ClientArgs() []string {
	return []string{"--host", s.box.side.Name(), "--port", strconv.Itoa(s.socketPort()), "--no-password"}
}

// ConnInfo is the server's address as a primary_conninfo.
func (s *Server) ConnInfo() string {
	return fmt.Sprintf("host=%s port=%d user=postgres", s.box.side.Name(), s.port)
}
