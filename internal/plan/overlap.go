package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/model"
)

// Statements that run at once. Stop, ReadTruth and CheckRestore cancel those that are still started.
type (
	// StartStatement sends a statement of the case, and does not wait for it.
	StartStatement struct {
		Server *Server
		SQL    model.SQL
	}

	// AwaitParked waits until the statement of each session has ended, or waits
	// for something that only a later step can give it. So none of them is writing.
	AwaitParked struct {
		Server   *Server
		Sessions []string
	}

	// AwaitStatement waits until the statement that a session started has ended.
	AwaitStatement struct{ Session string }

	// TerminateSession ends a session's backend, if it has one, and waits until that is gone.
	TerminateSession struct {
		Server  *Server
		Session string
	}

	// ReadStandby runs a statement of the case on a standby.
	ReadStandby struct {
		Standby *Server
		SQL     model.SQL
	}
)

func (StartStatement) isAction()   {}
func (AwaitParked) isAction()      {}
func (AwaitStatement) isAction()   {}
func (TerminateSession) isAction() {}
func (ReadStandby) isAction()      {}

// sessionsIn returns the sessions that have started a statement in a mode.
func (s State) sessionsIn(mode model.Mode) (sessions []string) {
	for _, sql := range s.Started {
		if sql.Mode == mode {
			sessions = append(sessions, sql.Session.Name)
		}
	}
	return sessions
}

func (s State) hasStarted(session string) bool {
	return slices.ContainsFunc(s.Started, func(sql model.SQL) bool { return sql.Session.Name == session })
}

// awaitStill returns the actions after which no started statement is writing.
func (s State) awaitStill() (actions []Action) {
	for _, session := range s.sessionsIn(model.FreeRun) {
		actions = append(actions, AwaitStatement{session})
	}
	if actions == nil {
		return nil
	}
	return append(actions, s.awaitParked()...)
}

func (s State) awaitParked() []Action {
	if parked := s.sessionsIn(model.Parked); parked != nil {
		return []Action{AwaitParked{Server: s.Primary, Sessions: parked}}
	}
	return nil
}

// mayRace reports whether a step can be judged while a statement runs free. The
// others compare files or read the truth at a point in WAL, or stop the server cleanly.
func mayRace(action model.Action) bool {
	switch a := action.(type) {
	case model.SQL, model.Wait, model.Terminate, model.Release, model.Abort, model.Combine, model.Crash:
		return true
	case model.Standby:
		return a.Op != model.CompareStandby
	case model.Backup:
		return a.Overlap != model.Quiet && !a.FromStandby
	default:
		return false
	}
}

// expandBesideStatements expands a step, with the waits that started statements call for.
func (b *Builder) expandBesideStatements(action model.Action) error {
	if !mayRace(action) {
		b.emit(b.state.awaitStill()...)
		for _, session := range b.state.sessionsIn(model.FreeRun) {
			b.forgetStatement(session)
		}
	}
	if err := b.expand(action); err != nil {
		b.state.Started = b.step.Before.Started
		return err
	}
	switch action.(type) {
	case model.SQL, model.Wait, model.Terminate:
		// Each of these can release what a statement was parked behind.
		b.emit(b.state.awaitParked()...)
	default:
		if b.step.StopsPrimary() {
			b.state.Started = nil
		}
	}
	return nil
}

// StopsPrimary reports whether the step ends every session.
func (s Step) StopsPrimary() bool {
	return slices.ContainsFunc(s.Actions, func(action Action) bool {
		switch a := action.(type) {
		case Stop:
			return a.Server == s.Before.Primary
		case Kill:
			return a.Server == s.Before.Primary
		default:
			return false
		}
	})
}

func (b *Builder) forgetStatement(session string) {
	b.state.Started = slices.DeleteFunc(slices.Clone(b.state.Started), func(sql model.SQL) bool { return sql.Session.Name == session })
}

// send runs or starts a statement on the primary, once its session has finished the last.
func (b *Builder) send(sql model.SQL) {
	if b.state.hasStarted(sql.Session.Name) {
		b.emit(AwaitStatement{sql.Session.Name})
		b.forgetStatement(sql.Session.Name)
	}
	if !sql.Mode.Starts() {
		b.emit(Statement{Server: b.state.Primary, SQL: sql})
		return
	}
	b.state.Started = append(slices.Clip(b.state.Started), sql)
	b.emit(StartStatement{Server: b.state.Primary, SQL: sql})
}

func (b *Builder) wait(session string) error {
	if !b.state.hasStarted(session) {
		return fmt.Errorf("session %s has no statement to wait for: put --@ start before one, or remove this line", cmp.Or(session, "default"))
	}
	b.emit(AwaitStatement{session})
	b.forgetStatement(session)
	return nil
}

func (b *Builder) terminate(session string) error {
	if !b.sessionsUsed[session] {
		return fmt.Errorf("session %s has run no statement: name another", cmp.Or(session, "default"))
	}
	b.noteTarget()
	b.emit(TerminateSession{Server: b.state.Primary, Session: session})
	b.forgetStatement(session)
	return nil
}

func (b *Builder) readStandby(sql model.SQL) error {
	if b.state.Standby == nil {
		return errNoStandby
	}
	if sql.Data != "" {
		return errors.New("a standby takes no rows: remove --@ read")
	}
	b.catchUp()
	b.emit(ReadStandby{Standby: b.state.Standby, SQL: sql})
	return nil
}
