package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/pgincfuzz/pgincfuzz/internal/pgformat"
	"github.com/pgincfuzz/pgincfuzz/oracle"
	"github.com/pgincfuzz/pgincfuzz/pagecmp"
)

// A damageDigest covers a file's name and both copies of every block that is wrong in it.
type damageDigest [sha256.Size]byte

// diagnose explains the differences of a chain. Damage lasts from link to link, so a file whose
// wrong bytes are exactly those that an earlier link had keeps that diagnosis, and costs no reading of WAL.
func (r *run) diagnose(ctx context.Context, chain oracle.Chain, report *pagecmp.Report) (findings []oracle.Finding, _ error) {
	if !chain.Whole || len(chain.Backups) < 2 {
		return chain.Diagnose(ctx, report)
	}
	var fresh pagecmp.Report
	digests := map[string]damageDigest{}
	for _, diff := range report.Diffs {
		if diff.GotSize != diff.WantSize {
			fresh.Diffs = append(fresh.Diffs, diff)
			continue
		}
		digest, err := digestDamage(chain, diff)
		if err != nil {
			return nil, err
		}
		if earlier := r.diagnosed[digest]; earlier != nil {
			findings = append(findings, earlier...)
		} else {
			fresh.Diffs, digests[diff.Path] = append(fresh.Diffs, diff), digest
		}
	}
	found, err := chain.Diagnose(ctx, &fresh)
	for _, f := range found {
		if digest, ok := digests[f.Damage.Path]; ok {
			r.diagnosed[digest] = append(r.diagnosed[digest], f)
		}
	}
	return append(findings, found...), err
}

func digestDamage(chain oracle.Chain, diff pagecmp.FileDiff) (damageDigest, error) {
	h := sha256.New()
	fmt.Fprintln(h, diff.Path, diff.Blocks)
	for _, block := range diff.Blocks {
		offset := int64(block) * int64(chain.BlockSize)
		got, gotErr := pgformat.ReadPage(filepath.Join(chain.Combined, diff.Path), offset, chain.BlockSize)
		want, wantErr := pgformat.ReadPage(filepath.Join(chain.Reference, diff.Path), offset, chain.BlockSize)
		if err := errors.Join(gotErr, wantErr); err != nil {
			return damageDigest{}, err
		}
		h.Write(got)
		h.Write(want)
	}
	return damageDigest(h.Sum(nil)), nil
}
