package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

func (r *run) allFindings() (all []oracle.Finding) {
	if r.plan != nil {
		for _, planned := range r.plan.Backups {
			if b := r.backups[planned]; b != nil {
				all = append(all, b.findings...)
			}
		}
	}
	return append(all, r.findings...)
}

func (r *run) found(signature model.Signature) bool {
	return slices.ContainsFunc(r.ownFindings(), func(f oracle.Finding) bool { return f.Has(signature) })
}

// report records a finding, with what the evidence says of its cause.
func (r *run) report(f oracle.Finding) {
	f.Step = max(r.step, 0)
	if r.primary != nil && f.Signature.Stage != model.StageAcceptance {
		// The watchdog may have ended the case's context, and the finding stands without this.
		ctx, cancel := context.WithTimeout(r.caller, 20*time.Second)
		defer cancel()
		if err := r.explain(ctx, &f); err != nil {
			r.Log.Debug().Err(err).Msg("looking for the cause of a finding")
		}
	}
	r.findings = append(r.findings, f)
}

func (r *run) explain(ctx context.Context, f *oracle.Finding) error {
	r.flushIfAlive(ctx)
	wal, err := r.wal()
	if err != nil {
		return err
	}
	var logs strings.Builder
	for _, s := range r.box.Servers() {
		logs.WriteString(s.Log())
	}
	unreachable := ""
	if r.dead != nil {
		unreachable = r.dead.Unreachable()
	}
	return verdict.Evidence{
		WAL: wal, From: r.firstLSN, To: r.flushed, Logs: logs.String(), Repeated: r.repeated,
		FirstUserFile: r.firstUserFile, DatabaseOID: r.databaseOID, Unreachable: unreachable,
		Steps:           r.c.Steps[:min(r.step+1, len(r.c.Steps))],
		AMOf:            func(path string) pagecmp.AM { return pagecmp.FileAM(r.primary.Dir(), path, r.Env.Build.BlockSize) },
		SentWithoutInit: r.sentWithoutInit, BackedUp: r.backedUp, Retry: r.retryRecovery, Resummarize: r.retrySummarizer,
	}.Explain(ctx, f)
}

// databaseOID starts the primary again if it has died.
func (r *run) databaseOID(ctx context.Context, name string) uint32 {
	if r.primary.Died() != nil {
		r.primary.Kill()
		if r.primary.Restart(ctx) != nil {
			return 0
		}
	}
	oid, _ := r.primary.Exec(ctx, fmt.Sprintf(`SELECT oid FROM pg_database WHERE datname = convert_from('\x%x', 'UTF8')`, name)) // no answer gives 0
	return pgformat.Number(oid)
}

func (r *run) backedUp(segment string) bool {
	for _, b := range r.backups {
		if _, err := os.Stat(r.box.Path(b.folder, "pg_wal", segment)); err == nil {
			return true
		}
	}
	return false
}

func (r *run) sentWithoutInit(file string) bool {
	for _, b := range r.backups {
		holds := func(file string) bool {
			sent, _ := pgformat.ReadSent(r.box.Path(b.folder), file, r.Env.Build.BlockSize) // one that cannot be read is there too
			return sent.Path != ""
		}
		if holds(file) && !holds(file+"_init") {
			return true
		}
	}
	return false
}

// name says which relations the findings are about, now, before they can be dropped.
func (r *run) name(ctx context.Context, findings []oracle.Finding) []oracle.Finding {
	// An open transaction of the case may have locked a catalog. A path says enough then.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	earlier := r.allFindings()
	for i := range findings {
		f := &findings[i]
		f.Step = r.step
		d := f.Damage
		j := slices.IndexFunc(earlier, func(e oracle.Finding) bool { return e.Damage != nil && e.Damage.Path == d.Path })
		if j >= 0 {
			d.Database, d.Relation, d.Kind = earlier[j].Damage.Database, earlier[j].Damage.Relation, earlier[j].Damage.Kind
		} else if i < 20 {
			if err := d.Name(ctx, r.primary.Connect); err != nil {
				r.Log.Debug().Err(err).Msg("naming a damaged file")
			}
		}
		f.Summary = d.Subject() + f.Summary[len(d.Path):]
	}
	return findings
}
