#ifdef __cplusplus
extern "C" {
#endif
void count_hit(void);
long read_hits(void);
#ifdef __cplusplus
}
#endif
