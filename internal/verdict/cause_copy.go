package verdict

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/filecopy"
	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/model"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// explainFileCopy explains damage in a database that was made by copying files. Replay
// copies the template as it is on disk, so a second replay copies what later records made of it.
func (e Evidence) explainFileCopy(ctx context.Context, f *oracle.Finding) error {
	if len(e.Repeated) == 0 || f.Signature.Fault == "redo-into-recreated-database" || f.Signature.Stage == model.StageWAL {
		return nil
	}
	repeats, err := filecopy.Find(ctx, e.WAL, e.Repeated, e.To)
	if err != nil || repeats == nil {
		return err
	}
	databases, err := e.records(ctx, "--rmgr=Database")
	for _, repeat := range repeats {
		if slices.ContainsFunc(heirsOf(repeat, databases, f.Symptoms == nil || f.Symptoms[0].Check == oracle.CheckStart), func(folder pagecmp.Locator) bool { return e.concerns(ctx, *f, folder) }) {
			f.Sharpen(filecopy.Signature(), repeat.Evidence(repeat.FirstChange))
			break
		}
	}
	return err
}

// heirsOf returns the folder that a repeated copy made, and those that were copied from it in turn.
// One that was made again from another source counts only for a server that died, perhaps before it got that far.
func heirsOf(repeat filecopy.Repeat, databases []pgformat.Record, died bool) []pagecmp.Locator {
	heirs := []pagecmp.Locator{repeat.To}
	for _, r := range databases {
		template, folder, copies := r.CopiedFolders()
		switch {
		case r.LSN <= repeat.Copy.LSN:
		case copies && slices.Contains(heirs, template):
			heirs = append(heirs, folder)
		case !died:
			heirs = slices.DeleteFunc(heirs, r.MakesFolder)
		}
	}
	return heirs
}

// concerns reports whether a finding is about a database's folder.
func (e Evidence) concerns(ctx context.Context, f oracle.Finding, folder pagecmp.Locator) bool {
	unreachable := e.Unreachable
	if len(f.Symptoms) > 0 {
		s := f.Symptoms[0]
		if s.Files != nil {
			return pgformat.FolderOf(s.Files[0]) == pgformat.FolderOf(folder)
		}
		if s.Check == oracle.CheckStart {
			unreachable = s.Database
		}
	}
	// A backend that cannot even start logs nothing of its database.
	if unreachable != "" {
		if oid := e.DatabaseOID(ctx, unreachable); oid != 0 {
			return oid == folder.Database
		}
	}
	// Nor does an autovacuum worker, and nothing else tells which it chose.
	if strings.Contains(e.Logs, "[autovacuum worker] PANIC:  could not open critical system index") {
		return true
	}
	return regexp.MustCompile(fmt.Sprintf(`(?:PANIC|FATAL|ERROR|WARNING|DETAIL|CONTEXT):  .*/%d\b`, folder.Database)).MatchString(e.Logs)
}
