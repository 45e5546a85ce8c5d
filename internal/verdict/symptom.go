package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgincfuzz/pgincfuzz/internal/pg"
	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// ProgramSymptom is a checking program's complaint.
func ProgramSymptom(check oracle.Check, output string) oracle.Symptom {
	return oracle.Symptom{Check: check, Want: "no complaint", Got: fmt.Sprintf("%.300s", strings.Join(strings.Fields(output), " ")), Error: true}
}

// StartSymptom is a recovered server that could not start, died or could not be queried.
func StartSymptom(err error, server Server) oracle.Symptom {
	complaint := Gist(err)
	if server.Death != nil {
		complaint = cmp.Or(pg.CrashIn(server.Log), pg.LastComplaint(server.Log))
	}
	symptom := oracle.Symptom{Check: oracle.CheckStart, Want: "a working server", Got: complaint, Error: true}
	if refusal, ok := errors.AsType[*pgconn.ConnectError](err); ok && refusal.Config.Database != "postgres" {
		symptom.Database = refusal.Config.Database
	}
	return symptom
}

func severityOf(s oracle.Symptom) oracle.Severity {
	if !s.Error && slices.Contains([]oracle.Check{oracle.CheckIndexOnly, oracle.CheckIndexScan, oracle.CheckIndexOrder, oracle.CheckQuery, oracle.CheckContents, oracle.CheckDump}, s.Check) {
		return oracle.WrongRows
	}
	return oracle.Corruption
}

// explains reports whether physical damage accounts for a symptom.
func explains(f oracle.Finding, s oracle.Symptom) bool {
	if f.Damage == nil || f.Damage.Fork == pagecmp.FSM {
		return false
	}
	// No server reads the manifest.
	if f.Signature.Subject == "manifest" {
		return s.Check == oracle.CheckVerifyBackup
	}
	// A manifest agrees with a stale block, so only output that was altered afterwards can disagree with it.
	if s.Check == oracle.CheckVerifyBackup {
		return f.Signature.Stage == model.StageCombine && f.Signature.Fault != "block-past-earlier-truncation"
	}
	readsVM := slices.Contains([]oracle.Check{oracle.CheckVisible, oracle.CheckFrozen, oracle.CheckMapEnd, oracle.CheckIndexOnly, oracle.CheckIndexScan, oracle.CheckQuery}, s.Check)
	if f.Damage.Fork == pagecmp.VM && f.Severity != oracle.WrongLength && !readsVM {
		return false
	}
	file, isRelation := pagecmp.ParsePath(f.Damage.Path)
	// A catalog of one database cannot make another's tables fail.
	reaches := !isRelation || isCatalog(f.Damage) && (file.Database == 0 || s.Files == nil || s.Files[0].Database == file.Database)
	// These two repeat the checks of each table, so they can only echo one of those.
	echoes := (s.Check == oracle.CheckDump || s.Check == oracle.CheckAmcheck) && f.Symptoms != nil
	return echoes || slices.Contains(s.Files, file.Locator) || reaches && f.Damage.Fork != pagecmp.VM
}

// isCatalog goes by the name too, since a catalog that has been rewritten has a file number like any other.
func isCatalog(d *oracle.Damage) bool {
	file, _ := pagecmp.ParsePath(d.Path)
	if owner, isToast := strings.CutPrefix(d.Relation, "pg_toast.pg_toast_"); isToast {
		return pgformat.Number(strings.TrimSuffix(owner, "_index")) < oracle.FirstUserNumber
	}
	return file.Number < oracle.FirstUserNumber || strings.HasPrefix(d.Relation, "pg_")
}

// Attribute attaches each symptom to the physical findings that account for it,
// raising their severity, and returns the symptoms that none does.
func (j *Judge) Attribute(findings []oracle.Finding, symptoms []oracle.Symptom) (unexplained []oracle.Symptom) {
	for _, s := range tablesFirst(symptoms) {
		explained := false
		for i := range findings {
			if explains(findings[i], s) {
				attach(&findings[i], s)
				explained = true
			}
		}
		if explained {
			j.Count(SymptomOfDamage, 1)
		} else {
			unexplained = append(unexplained, s)
		}
	}
	return unexplained
}

// AttributeToReplay is Attribute for the differences between a server that has
// replayed WAL and its original. They also keep the signatures of their symptoms.
func (j *Judge) AttributeToReplay(findings []oracle.Finding, symptoms []oracle.Symptom) []oracle.Symptom {
	unexplained := j.Attribute(findings, symptoms)
	for i, f := range findings {
		for _, bySymptom := range FindingsOf(model.StageRecovery, f.Symptoms, "") {
			findings[i].Wider = append(findings[i].Wider, bySymptom.Signature)
		}
	}
	return unexplained
}

// AttributeStart attaches a failure to recover to a stale page, on which replay
// can trip, and returns the other symptoms. The caller has seen the full backup recover.
func (j *Judge) AttributeStart(findings []oracle.Finding, symptoms []oracle.Symptom) []oracle.Symptom {
	i := slices.IndexFunc(findings, func(f oracle.Finding) bool { return f.Damage != nil && f.Damage.Fork == pagecmp.Main })
	return slices.DeleteFunc(symptoms, func(s oracle.Symptom) bool {
		tripped := i >= 0 && s.Check == oracle.CheckStart && strings.HasPrefix(s.Got, "PANIC")
		if tripped {
			attach(&findings[i], s)
			j.Count(SymptomOfDamage, 1)
		}
		return tripped
	})
}

// Split returns the symptoms that a control server does not have, and those that it shares.
func Split(symptoms, control []oracle.Symptom) (own, shared []oracle.Symptom) {
	for _, s := range symptoms {
		if slices.ContainsFunc(control, s.Same) {
			shared = append(shared, s)
		} else {
			own = append(own, s)
		}
	}
	return own, shared
}

// Lasting leaves out the symptoms of a visibility map's file that were gone after another checkpoint.
func (j *Judge) Lasting(symptoms, later []oracle.Symptom) (lasting []oracle.Symptom) {
	for _, s := range symptoms {
		if s.Check == oracle.CheckMapEnd && !slices.ContainsFunc(later, s.Same) {
			j.Count(SourceWasWritten, 1)
		} else {
			lasting = append(lasting, s)
		}
	}
	return lasting
}

// OfSource turns the symptoms of a primary into findings. A function that a case
// calls immutable, or its own operator class, can make an index disagree on any server.
func (j *Judge) OfSource(symptoms []oracle.Symptom) []oracle.Finding {
	quirky := slices.ContainsFunc(symptoms, func(s oracle.Symptom) bool { return s.UserCode })
	symptoms = slices.DeleteFunc(slices.Clone(symptoms), func(s oracle.Symptom) bool {
		// pg_amcheck repeats the check of each btree.
		excused := s.UserCode || quirky && s.Check == oracle.CheckAmcheck
		if excused {
			j.Count(UserCodeInIndex, 1)
		}
		return excused
	})
	return FindingsOf(model.StageSource, symptoms, "the server that the case ran on fails the check itself, so no backup or recovery is at fault")
}

// FindingsOf turns symptoms with no physical cause into findings. One damaged
// table fails several checks, so each table gives one finding, named for the
// first. Checks of the whole cluster give their own only if no table accounts for them.
func FindingsOf(stage model.Stage, symptoms []oracle.Symptom, evidence string) []oracle.Finding {
	var findings []oracle.Finding
	for _, s := range tablesFirst(symptoms) {
		i := slices.IndexFunc(findings, func(f oracle.Finding) bool { return mayRepeat(s, f.Symptoms[0]) })
		if i < 0 {
			i = len(findings)
			findings = append(findings, findingOf(stage, s, evidence))
		}
		attach(&findings[i], s)
	}
	return findings
}

// mayRepeat reports whether a symptom can be the damage of an earlier one, seen again.
func mayRepeat(s, earlier oracle.Symptom) bool {
	switch {
	case s.Files != nil:
		return slices.Equal(earlier.Files, s.Files)
	case earlier.Sequence != nil && !earlier.Error:
		// A sequence that is only behind shows nowhere else but in a dump.
		return s.Check == oracle.CheckDump
	case strings.HasPrefix(earlier.Kind, "unlogged"):
		// No damage to an unlogged relation loses a table, a database or a prepared transaction.
		return s.Check != oracle.CheckContents
	}
	return true
}

func findingOf(stage model.Stage, s oracle.Symptom, evidence string) oracle.Finding {
	fault := "mismatch"
	if s.Error {
		fault = Slug(s.Got)
	}
	if s.Kind != "" {
		fault = Slug(s.Kind) + "-" + fault
	}
	if s.AfterWrites && s.Check != oracle.CheckWrite {
		fault += "-after-writes"
	}
	when := "after recovery"
	if stage == model.StageSource {
		when = "on the source"
	}
	return oracle.Finding{
		Signature: model.Signature{Stage: stage, Subject: string(s.Check), Fault: fault},
		Summary:   fmt.Sprintf("%s fails the %s check %s: %s", cmp.Or(s.Relation, "the cluster"), s.Check, when, s.Got),
		Evidence:  []string{evidence},
	}
}

func tablesFirst(symptoms []oracle.Symptom) []oracle.Symptom {
	return slices.SortedStableFunc(slices.Values(symptoms), func(a, b oracle.Symptom) int { return cmp.Compare(min(len(b.Files), 1), min(len(a.Files), 1)) })
}

func attach(f *oracle.Finding, s oracle.Symptom) {
	f.Symptoms = append(f.Symptoms, s)
	if f.Severity != oracle.WrongRows {
		f.Severity = severityOf(s)
	}
}
