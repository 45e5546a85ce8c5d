package verdict

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgincfuzz/pgincfuzz/internal/sqltext"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// IsInUserRelation reports whether a finding is about a relation file that the case made, and so about no catalog.
func IsInUserRelation(f oracle.Finding, firstUserFile uint32) bool {
	if f.Damage == nil || f.Signature.Subject == "manifest" {
		return false
	}
	file, isRelation := pagecmp.ParsePath(f.Damage.Path)
	return isRelation && file.Number >= firstUserFile && !isCatalog(f.Damage)
}

// RelationOf returns the relation that a finding is about, unless that is a
// catalog, the whole cluster or a file that has no name.
func RelationOf(f oracle.Finding) (oracle.RelationName, bool) {
	if d := f.Damage; d != nil {
		return oracle.RelationName{Database: d.Database, Name: d.Relation}, d.Relation != "" && !isCatalog(d)
	}
	for _, s := range f.Symptoms {
		if s.Files != nil {
			return oracle.RelationName{Database: s.Database, Name: s.Relation}, true
		}
	}
	return oracle.RelationName{}, false
}

// Spoiled holds the tables that a case's own servers were seen to have wrong. The case goes on
// for the sake of the others. The zero value holds none.
type Spoiled struct {
	names    []string         // of the tables and all that belongs to them, in any database, since one may be copied
	reported []oracle.Finding // by the time that the last was added
}

// Any reports whether a server has been spoiled.
func (s *Spoiled) Any() bool { return s.names != nil }

// Add notes some relations, and all the findings so far.
func (s *Spoiled) Add(names []string, reported []oracle.Finding) {
	s.names, s.reported = append(s.names, names...), slices.Clone(reported)
}

// Explains reports whether a later finding can be the same damage again: it is in a
// spoiled table, or it is a crash, a hang or a failure that names no table.
func (s *Spoiled) Explains(f oracle.Finding) bool {
	isSame := func(e oracle.Finding) bool {
		return e.Step == f.Step && e.Signature == f.Signature && e.Summary == f.Summary
	}
	if !s.Any() || slices.ContainsFunc(s.reported, isSame) {
		return false
	}
	if relation, ok := RelationOf(f); ok {
		return slices.Contains(s.names, relation.Name)
	}
	if f.Damage != nil {
		_, isRelation := pagecmp.ParsePath(f.Damage.Path)
		return isRelation && f.Damage.Relation == ""
	}
	return f.Signature.Stage != model.StageRefusal && f.Signature.Stage != model.StageAcceptance
}

// areNamedIn reports whether a statement has the name of a spoiled relation in it, bare or as a string.
func (s *Spoiled) areNamedIn(statement string) bool {
	for token := range sqltext.Scan(statement) {
		if slices.ContainsFunc(s.names, func(name string) bool { return token.Text == name || token.Text == "'"+name+"'" }) {
			return true
		}
	}
	return false
}

// FailedOnSpoiled reports whether a statement's error is excused, since the statement names a spoiled relation.
func (j *Judge) FailedOnSpoiled(s *Spoiled, statement string, err error) bool {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if !refused || refusal.Severity != "ERROR" || !s.areNamedIn(statement) {
		return false
	}
	j.Count(SpoiledTable, 1)
	return true
}
