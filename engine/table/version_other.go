//go:build !linux

package table

import "io/fs"

func versionOf(info fs.FileInfo) Version {
	modified := info.ModTime().UnixNano()
	return Version{Size: info.Size(), Modified: modified, Changed: modified}
}

func checkReadable(path string) error {
	f, err := openRegular(path)
	if err != nil {
		return err
	}
	return f.Close()
}
