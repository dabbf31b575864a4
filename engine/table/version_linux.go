package table

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func versionOf(info fs.FileInfo) Version {
	stat := info.Sys().(*syscall.Stat_t)
	return Version{Device: stat.Dev, Inode: stat.Ino, Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano()}
}

func checkReadable(path string) error {
	return unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK, unix.AT_EACCESS)
}
