package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgincfuzz/pgincfuzz/internal/pg"
	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// noteDeath remembers the first server that was seen to have died.
func (r *run) noteDeath(s *pg.Server) {
	if r.dead == nil && s.Died() != nil {
		r.dead = s
	}
}

// retryRecovery starts the server that died once more, and returns what it logs
// with debug messages on. Those say which record it is replaying.
func (r *run) retryRecovery(ctx context.Context) string {
	s := r.dead
	if s == nil {
		return ""
	}
	s.Kill()
	earlier := s.Log()
	_ = s.Restart(ctx, model.Setting{Name: "log_min_messages", Value: "debug1"}) // it is expected to die again
	s.Kill()
	return strings.TrimPrefix(s.Log(), earlier)
}

// retrySummarizer restarts the server whose summarizer failed, since that sleeps
// for ten seconds otherwise, and turns it on only when replay has left a timeline.
func (r *run) retrySummarizer(ctx context.Context, left pgformat.Timeline) (succeeds bool, err error) {
	servers := r.box.Servers()
	s := servers[slices.IndexFunc(servers, func(s *pg.Server) bool { return pg.SummarizerErrorsIn(s.Log()) != nil })]
	summarize := func(value string) error { return s.Configure([]model.Setting{{Name: "summarize_wal", Value: value}}) }
	defer func() {
		if err != nil {
			awaitLastWords(ctx, s)
			err = errors.Join(err, s.Died())
		}
	}()
	s.Kill()
	failures := len(pg.SummarizerErrorsIn(s.Log()))
	if err := errors.Join(summarize("off"), s.Restart(ctx)); err != nil {
		return false, err
	}
	if err := s.Await(ctx, fmt.Sprintf("SELECT NOT pg_is_in_recovery() OR pg_last_wal_replay_lsn() > '%s'", left.End)); err != nil {
		return false, err
	}
	if err := summarize("on"); err != nil {
		return false, err
	}
	err = pg.Until(ctx, func() (bool, error) {
		// Each reload also wakes an idle summarizer.
		answer, err := s.Exec(ctx, fmt.Sprintf("SELECT pg_reload_conf() AND summarized_tli > %d FROM pg_get_wal_summarizer_state()", left.ID))
		succeeds = answer == "t"
		return succeeds || len(pg.SummarizerErrorsIn(s.Log())) > failures, err
	})
	return succeeds, err
}

// retryAfterReindex sends a failed statement again, with new indexes on its table. The case must have ended.
func (r *run) retryAfterReindex(ctx context.Context, failed model.SQL, table pgx.Identifier) error {
	conn, err := r.session(ctx, failed.Session)
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, "REINDEX TABLE "+table.Sanitize()); err != nil {
		return err
	}
	return send(ctx, conn.PgConn(), failed)
}
