/* lld puts link-time optimised code after the runtime, whose own page then no longer rounds the
   flags up to whole pages. */
OVERWRITE_SECTIONS {
  racehive_flags : { KEEP(*(racehive_flags)) . = ALIGN(4096); }
}
