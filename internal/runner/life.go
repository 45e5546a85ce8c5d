package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/internal/results"
	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// findUpgrades finds the builds that the case goes on with, before any step has to wait for an installation.
func (r *run) findUpgrades(ctx context.Context) error {
	for _, step := range r.c.Steps {
		if upgrade, ok := step.Action.(model.Upgrade); ok {
			if _, err := r.Env.FindUpgrade(ctx, upgrade.To); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) useBuild(ctx context.Context, spec string) error {
	build, err := r.Env.FindUpgrade(ctx, spec)
	if err != nil {
		return verdict.Invalid(verdict.Unsupported, err)
	}
	r.box.UseBuild(build)
	r.result.UpgradedTo = append(r.result.UpgradedTo, build.Version)
	return nil
}

// ageSummaries makes two checkpoints: the first removes WAL, and the summarizer looks for old summaries after the next.
func (r *run) ageSummaries(ctx context.Context, primary *plan.Server) error {
	if err := r.summarizeCheckpoint(ctx, primary); err != nil {
		return err
	}
	aged, err := r.primary.Summaries()
	if err != nil {
		return err
	}
	if err := errors.Join(r.keepSummaries(aged), r.primary.AgeSummaries()); err != nil {
		return err
	}
	return r.summarizeCheckpoint(ctx, primary)
}

// keepSummaries copies summaries that may expire, since a later diagnosis reads them.
func (r *run) keepSummaries(paths []string) error {
	folder := r.folder("summaries")
	if err := r.box.Mkdir(folder); err != nil {
		return err
	}
	for _, path := range paths {
		if r.aged[path] != "" {
			continue
		}
		content, err := os.ReadFile(path)
		name := filepath.Join(folder, filepath.Base(path))
		if err := errors.Join(err, r.box.WriteFile(name, bytes.NewReader(content))); err != nil {
			return err
		}
		r.aged[path] = r.box.Path(name)
	}
	for _, b := range r.backups {
		r.useKeptSummaries(b.taken.Summaries)
	}
	return nil
}

// listBeforeBackup notes which aged summaries a backup starts with. One can expire between its use and the backup's end.
func (r *run) listBeforeBackup(planned *plan.Backup) error {
	if len(r.aged) == 0 {
		return nil
	}
	listed, err := r.servers[planned.Server].Summaries()
	if r.listedBefore == nil {
		r.listedBefore = map[*plan.Backup][]string{}
	}
	r.listedBefore[planned] = slices.DeleteFunc(listed, func(path string) bool { return r.aged[path] == "" })
	return err
}

// withExpired puts the summaries that have gone since an earlier listing back among the others. They are the oldest.
func withExpired(listed, earlier []string) []string {
	expired := slices.DeleteFunc(slices.Clone(earlier), func(path string) bool { return slices.Contains(listed, path) })
	if slices.IsSorted(listed) {
		return append(expired, listed...)
	}
	return append(listed, expired...)
}

// useKeptSummaries replaces the paths of aged summaries by those of their copies.
func (r *run) useKeptSummaries(paths []string) {
	for i, path := range paths {
		paths[i] = cmp.Or(r.aged[path], path)
	}
}

// noteOptions notes the states of options and retention that a finished backup shows.
func (r *run) noteOptions(planned *plan.Backup) {
	b, server := r.backups[planned], r.servers[planned.Server]
	inServer := func(pattern string) bool {
		matches, _ := filepath.Glob(filepath.Join(server.Dir(), pattern)) // fails only for a malformed pattern
		return matches != nil
	}
	root, err := os.Stat(r.box.Path(b.folder))
	const emptyOrigins = 8 // bytes of replorigin_checkpoint: its magic and its checksum
	for state, isReached := range map[results.State]bool{
		"option/group-access":       err == nil && root.Mode()&0o050 != 0,
		"option/server-compression": planned.Options.Compress.OnServer() && !planned.Options.Tar,
		"option/no-manifest":        b.read.Manifest == nil,
		"option/backup-flags":       planned.Options.Flags != 0,
		"option/replication-origin": b.read.Files["pg_logical/replorigin_checkpoint"].Size > emptyOrigins,
		"option/replication-slot":   inServer("pg_replslot/*"),
		"retention/archive-command": r.c.Cluster.Archives && r.hasArchived(server),
		"retention/summary-expired": slices.ContainsFunc(slices.Collect(maps.Keys(r.aged)), func(path string) bool { _, err := os.Stat(path); return err != nil }),
		"retention/wal-recycled":    r.c.Cluster.Archives && planned.Base != nil && !inServer("pg_wal/"+r.firstSegmentOf(planned.Base)),
	} {
		if isReached {
			r.reached(state)
		}
	}
}

func (r *run) hasArchived(s *server) bool {
	labels, _ := filepath.Glob(filepath.Join(s.Dir(), "pg_wal", "archive_status", "*.done")) // fails only for a malformed pattern
	return labels != nil
}

func (r *run) firstSegmentOf(planned *plan.Backup) string {
	taken := r.backups[planned.Taken()].taken
	return pgformat.WAL{SegmentSize: r.segmentSize}.Segment(taken.Timeline, taken.Start)
}

// noteCombinedManifest notes how the manifest of a combined chain relates to that of its last input.
func (r *run) noteCombinedManifest(options model.Backup) {
	switch options.Combined {
	case model.NoManifest:
		r.reached("option/no-manifest")
	case "":
	case options.Manifest:
		r.reached("option/like-checksums")
	default:
		r.reached("option/unlike-checksums")
	}
}
