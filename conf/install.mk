# Installs the library, its header and a pkg-config file.
.PHONY: install

install: $(SALVO_LIB)
	@install -D -t '$(DESTDIR)$(PREFIX)/lib' $(SALVO_LIB)
	@install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include' include/salvo.h
	@mkdir -p '$(DESTDIR)$(PREFIX)/lib/pkgconfig'
	@sed -e 's|@PREFIX@|$(abspath $(PREFIX))|; s|@VERSION@|$(SALVO_VERSION)|; s|@PETSC_ROOT@|$(PETSC_ROOT)|' \
	  -e 's|@PETSC_INCLUDES@|$(filter-out -I/usr/include,$(PETSC_CC_INCLUDES))|' \
	  conf/salvo.pc.in >'$(DESTDIR)$(PREFIX)/lib/pkgconfig/salvo.pc'
	@echo "Installed $(PREFIX)/lib/libsalvo.so, for the PETSc in $(PETSC_ROOT)"
