package verdict

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgincfuzz/pgincfuzz/internal/sqltext"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
)

// SQLSTATEs.
const (
	featureNotSupported = "0A000"
	uniqueViolation     = "23505"
	internalError       = "XX000"
	dataCorrupted       = "XX001"
	indexCorrupted      = "XX002"
	queryCanceled       = "57014"
	idleTimeout         = "57P05"
)

// A stepError is an error with the step that it came from.
type stepError struct {
	step string
	err  error
}

func (e *stepError) Error() string { return e.step + ": " + e.err.Error() }
func (e *stepError) Unwrap() error { return e.err }

// A Suspicious error is a statement's failure that may mean a corrupt server.
// The runner then checks that server, and calls Unconfirmed if that finds nothing.
type Suspicious struct {
	Step string
	*pgconn.PgError
}

// Statement judges the error of one of the case's statements. With nil, the case goes on.
// Blocked means that the tool cancelled it for waiting on another session of the case.
func (j *Judge) Statement(err error, step string, blocked bool) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	// Class 57P is the server going away.
	case !refused || refusal.Severity == "PANIC" || strings.HasPrefix(refusal.Code, "57P0") && refusal.Code != idleTimeout && !raisedByCase(refusal):
		return err
	// A stale index entry makes a row collide with itself.
	case isCorruption(refusal), (refusal.Code == internalError || refusal.Code == uniqueViolation) && !raisedByCase(refusal) && !j.Case.IgnoreErrors:
		return &Suspicious{step, refusal}
	// Without its extension a case would pass, having tested nothing.
	case j.Case.IgnoreErrors && !LacksExtension(refusal):
		j.Count(IgnoredStatement, 1)
		return nil
	case refusal.Code == queryCanceled && blocked:
		return Invalid(OwnWait, &stepError{step, errors.New("it waits for a lock, a page or a transaction that another session of the case holds")})
	}
	return Invalid(FailedStatement, &stepError{step, err})
}

// Unconfirmed judges a suspicious error on a server whose checks then found nothing, given
// the error that stopped them, if any. Wrong SQL can raise an internal error that does
// not speak of corruption, but only checks that finished show that the server is sound.
func (s *Suspicious) Unconfirmed(recovered bool, checksErr error) error {
	switch {
	case isCorruption(s.PgError):
		return &Found{StatementFinding(s.PgError, recovered, s.Step)}
	case checksErr != nil:
		return checksErr
	}
	return Invalid(FailedStatement, &stepError{s.Step, s.PgError})
}

// OfStaleEntry returns a finding for an UPDATE that collided with its own row, if a transaction
// among the steps before it left entries in that table's indexes, and it succeeds once those are rebuilt.
// No check sees such an entry until a row takes its place.
func (s *Suspicious) OfStaleEntry(steps []model.Step, afterReindex func(model.SQL) error) *oracle.Finding {
	failed, _ := steps[len(steps)-1].Action.(model.SQL)
	if s.Code != uniqueViolation || !sqltext.StartsWith(failed.Text, "update") || !undoesMoveAndWrite(steps, s.TableName) {
		return nil
	}
	evidence := "the statement succeeds after REINDEX"
	if strings.HasPrefix(s.SchemaName, "pg_temp") {
		evidence = "the table was temporary, so the statement cannot be tried again"
	} else if afterReindex(failed) != nil {
		return nil
	}
	f := StatementFinding(s.PgError, false, s.Step)
	f.Sharpen(rolledBackHeapSignature(), "a transaction moved the table to another tablespace, wrote rows and did not commit", evidence)
	return &f
}

// StatementFinding describes a statement that found its server's data damaged.
func StatementFinding(e *pgconn.PgError, recovered bool, step string) oracle.Finding {
	f := oracle.Finding{
		Signature: model.Signature{Stage: model.StageSource, Subject: "statement", Fault: Slug(e.Message)},
		Summary:   "a statement found the server's own data damaged: " + e.Message,
		Severity:  oracle.Corruption,
		Evidence:  []string{step, fmt.Sprintf("%s in %s raised SQLSTATE %s", e.Routine, e.File, e.Code)},
		Symptoms:  []oracle.Symptom{{Check: oracle.CheckWrite, Want: "success", Got: e.Message, Error: true}},
	}
	if recovered {
		f.Signature.Stage, f.Signature.Subject = model.StageRecovery, string(oracle.CheckWrite)
		f.Summary = "a statement failed on a server that had been through recovery: " + e.Message
	}
	return f
}

// LacksExtension reports whether an error says that an extension is not installed.
func LacksExtension(e *pgconn.PgError) bool {
	return e.Code == featureNotSupported && e.Routine == "parse_extension_control_file"
}

// isCorruption goes by where in the server's source an error was raised: a missing
// relation file has the code of any missing file, and a case can raise any code itself.
func isCorruption(e *pgconn.PgError) bool {
	inStorage := slices.Contains([]string{"md.c", "slru.c", "relmapper.c"}, e.File)
	return inStorage || (e.Code == dataCorrupted || e.Code == indexCorrupted) && !raisedByCase(e)
}

// raisedByCase reports whether a procedural language raised the error, or
// pageinspect did, which judges whatever bytes it is given.
func raisedByCase(e *pgconn.PgError) bool {
	return strings.HasPrefix(e.File, "pl_") || strings.HasPrefix(e.File, "plpy_") || slices.Contains([]string{
		"plperl.c", "pltcl.c", "heapfuncs.c", "btreefuncs.c", "brinfuncs.c", "ginfuncs.c", "gistfuncs.c", "hashfuncs.c", "rawpage.c",
	}, e.File)
}
