/* Puts the code that everyday work runs side by side, so that a process maps a third less of the
   program. It changes no behaviour, and a name that matches nothing is ignored.
   Written by `tests/bench/run hot_code`. */
SECTIONS {
  .text.hot : {
    /* Watching */
    *(.text._E* .text._I* .text._R* .text._ZN100_$LT$core..iter..adapters..take..Take$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$3*
      .text._ZN101_$LT$p* .text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4n*
      .text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$8*
      .text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$9* .text._ZN102_$LT$si*
      .text._ZN103_$LT$tracing_subscriber..f* .text._ZN104_$LT$core..iter..s* .text._ZN104_$LT$core..s*
      .text._ZN104_$LT$tracing_subscriber..registry..sharded..Registry$u20$as$u20$tracing_core..subscriber..Subscriber$GT$12* .text._ZN105_$LT$v*
      .text._ZN106_$LT$core..iter..adapters..G*
      .text._ZN106_$LT$core..iter..adapters..chain..Chain$LT$A$C$B$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$8* .text._ZN108_$LT$al*
      .text._ZN10libyaml_rs3a* .text._ZN10libyaml_rs6* .text._ZN10libyaml_rs7s* .text._ZN10serde_json3ser18* .text._ZN10serde_json5value3*
      .text._ZN10tokio_util4* .text._ZN10yaml_serde2* .text._ZN10yaml_serde5value4* .text._ZN10yaml_serde5value6* .text._ZN10yaml_serde6* .text._ZN111_$LT$a*
      .text._ZN112_$LT$to* .text._ZN113_$LT$a* .text._ZN113_$LT$tr* .text._ZN114_$LT$si*
      .text._ZN115_$LT$core..iter..adapters..filter_map..FilterMap$LT$I$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4* .text._ZN116_$LT$a*
      .text._ZN116_$LT$s* .text._ZN119_$LT$$L* .text._ZN11i* .text._ZN11tr* .text._ZN123_$LT$u*
      .text._ZN124_$LT$tracing_subscriber..fmt..fmt_layer..Layer$LT$S$C$N$C$E$C$W$GT$$u20$as$u20$tracing_subscriber..layer..Layer$LT$S$GT$$GT$8on_ev*
      .text._ZN126_$LT$c* .text._ZN127_$LT$v* .text._ZN129_$LT$cl* .text._ZN12clap_builder4* .text._ZN12clap_builder6output5usage5Usage23g*
      .text._ZN12clap_builder6p* .text._ZN12clap_builder7* .text._ZN12n* .text._ZN12t* .text._ZN132_$LT$a* .text._ZN142_$LT$a* .text._ZN14p*
      .text._ZN16percent_encoding12* .text._ZN18t* .text._ZN20si* .text._ZN36* .text._ZN3m* .text._ZN3std2io19* .text._ZN3std2io5Write9write_a* .text._ZN3std3s*
      .text._ZN3std4sync4mpmc1* .text._ZN3std4sync4mpmc4l* .text._ZN3std4sync4o* .text._ZN3std4sync6poison5mutex14Mutex$LT$T$GT$4* .text._ZN3std4sync9*
      .text._ZN3std6thread5* .text._ZN3u* .text._ZN42* .text._ZN44_$LT$$RF$T$u20$as$u20$core..fmt..D*
      .text._ZN4core3cmp5impls69_$LT$impl$u20$core..cmp..PartialEq$LT$$RF$B$GT$$u20$for$u20$$RF$A$GT$2e* .text._ZN4core3ops8function2*
      .text._ZN4core3ops8function5impls7* .text._ZN4core3ops8function6* .text._ZN4core3ptr100d*
      .text._ZN4core3ptr101drop_in_place$LT$$u5b$$LP$vaultrun..vault..path..VaultPath$C$v* .text._ZN4core3ptr103drop_in_place$LT$$u*
      .text._ZN4core3ptr103drop_in_place$LT$tokio..s* .text._ZN4core3ptr106d* .text._ZN4core3ptr108d* .text._ZN4core3ptr109drop_in_place$LT$$u5b$alloc..b*
      .text._ZN4core3ptr110drop_in_place$LT$$u5b$a* .text._ZN4core3ptr112drop_in_place$LT$$u* .text._ZN4core3ptr114* .text._ZN4core3ptr115d*
      .text._ZN4core3ptr116d* .text._ZN4core3ptr119drop_in_place$LT$alloc..vec..Vec$LT$i* .text._ZN4core3ptr120drop_in_place$LT$alloc..b*
      .text._ZN4core3ptr121drop_in_place$LT$alloc..b* .text._ZN4core3ptr122drop_in_place$LT$alloc..vec..Vec$LT$alloc..b*
      .text._ZN4core3ptr123drop_in_place$LT$alloc..vec..Vec$LT$alloc..s* .text._ZN4core3ptr125drop_in_place$LT$alloc..vec..Vec$LT$a*
      .text._ZN4core3ptr127drop_in_place$LT$alloc..vec..Vec$LT$$LP$c* .text._ZN4core3ptr129drop_in_place$LT$std..sync..mpm* .text._ZN4core3ptr130*
      .text._ZN4core3ptr131drop_in_place$LT$tokio..io..util..l* .text._ZN4core3ptr132drop_in_place$LT$t* .text._ZN4core3ptr133*
      .text._ZN4core3ptr137drop_in_place$LT$std..sync..poison..m* .text._ZN4core3ptr138drop_in_place$LT$to*
      .text._ZN4core3ptr140drop_in_place$LT$std..sync..poison..m* .text._ZN4core3ptr144* .text._ZN4core3ptr149drop_in_place$LT$c*
      .text._ZN4core3ptr154drop_in_place$LT$alloc..boxed..Box$LT$std..sync..mpmc..counter..Counter$LT$std..sync..mpmc..l*
      .text._ZN4core3ptr158drop_in_place$LT$vaultrun..c* .text._ZN4core3ptr159drop_in_place$LT$s* .text._ZN4core3ptr168d* .text._ZN4core3ptr17*
      .text._ZN4core3ptr181drop_in_place$LT$core..result..Result$LT$core..option..Option$LT$$LP$m* .text._ZN4core3ptr184drop_in_place$LT$a*
      .text._ZN4core3ptr187drop_in_place$LT$vaultrun..c* .text._ZN4core3ptr196drop_in_place$LT$ha* .text._ZN4core3ptr197drop_in_place$LT$t*
      .text._ZN4core3ptr205drop_in_place$LT$core..pin..Pin$LT$alloc..boxed..Box$LT$v* .text._ZN4core3ptr206drop_in_place$LT$tok*
      .text._ZN4core3ptr208drop_in_place$LT$$u* .text._ZN4core3ptr213drop_in_place$LT$tokio..runtime..task..core..Cell$LT$vaultrun..service..a*
      .text._ZN4core3ptr214drop_in_place$LT$t* .text._ZN4core3ptr219drop_in_place$LT$t* .text._ZN4core3ptr221drop_in_place$LT$alloc..vec..Vec$LT$$*
      .text._ZN4core3ptr228drop_in_place$LT$t* .text._ZN4core3ptr231drop_in_place$LT$$* .text._ZN4core3ptr238drop_in_place$LT$alloc..b*
      .text._ZN4core3ptr247drop_in_place$LT$$* .text._ZN4core3ptr260drop_in_place$LT$t* .text._ZN4core3ptr264drop_in_place$LT$$*
      .text._ZN4core3ptr265drop_in_place$LT$m* .text._ZN4core3ptr283drop_in_place$LT$c* .text._ZN4core3ptr298drop_in_place$LT$s*
      .text._ZN4core3ptr306drop_in_place$LT$core..iter..adapters..f* .text._ZN4core3ptr309drop_in_place$LT$t* .text._ZN4core3ptr31*
      .text._ZN4core3ptr359drop_in_place$LT$core..iter..adapters..f* .text._ZN4core3ptr364drop_in_place$LT$c* .text._ZN4core3ptr389* .text._ZN4core3ptr40d*
      .text._ZN4core3ptr42d* .text._ZN4core3ptr43d* .text._ZN4core3ptr45d* .text._ZN4core3ptr46drop_in_place$LT$to* .text._ZN4core3ptr47d*
      .text._ZN4core3ptr48drop_in_place$LT$alloc..vec..Vec$LT$b* .text._ZN4core3ptr48drop_in_place$LT$m* .text._ZN4core3ptr48drop_in_place$LT$vaultrun..v*
      .text._ZN4core3ptr49drop_in_place$LT$jiff..t* .text._ZN4core3ptr49drop_in_place$LT$n* .text._ZN4core3ptr50* .text._ZN4core3ptr51drop_in_place$LT$cl*
      .text._ZN4core3ptr51drop_in_place$LT$m* .text._ZN4core3ptr51drop_in_place$LT$vaultrun..markdown..l* .text._ZN4core3ptr52drop_in_place$LT$clap_builder..b*
      .text._ZN4core3ptr52drop_in_place$LT$m* .text._ZN4core3ptr52drop_in_place$LT$n* .text._ZN4core3ptr52drop_in_place$LT$vaultrun..cl*
      .text._ZN4core3ptr53drop_in_place$LT$mi* .text._ZN4core3ptr53drop_in_place$LT$to* .text._ZN4core3ptr53drop_in_place$LT$v* .text._ZN4core3ptr54d*
      .text._ZN4core3ptr55drop_in_place$LT$$* .text._ZN4core3ptr55drop_in_place$LT$m* .text._ZN4core3ptr55drop_in_place$LT$tokio..runtime..s*
      .text._ZN4core3ptr56drop_in_place$LT$m* .text._ZN4core3ptr56drop_in_place$LT$to* .text._ZN4core3ptr56drop_in_place$LT$vaultrun..r*
      .text._ZN4core3ptr56drop_in_place$LT$vaultrun..sources..m* .text._ZN4core3ptr57drop_in_place$LT$$u5b$n*
      .text._ZN4core3ptr57drop_in_place$LT$minijinja..va* .text._ZN4core3ptr57drop_in_place$LT$n* .text._ZN4core3ptr58drop_in_place$LT$m*
      .text._ZN4core3ptr58drop_in_place$LT$v* .text._ZN4core3ptr59drop_in_place$LT$$u5b$v* .text._ZN4core3ptr59drop_in_place$LT$to*
      .text._ZN4core3ptr59drop_in_place$LT$vaultrun..service..w* .text._ZN4core3ptr6* .text._ZN4core3ptr7* .text._ZN4core3ptr81drop_in_place$LT$alloc..v*
      .text._ZN4core3ptr82drop_in_place$LT$a* .text._ZN4core3ptr83drop_in_place$LT$alloc..vec..V* .text._ZN4core3ptr849*
      .text._ZN4core3ptr84drop_in_place$LT$alloc..vec..Vec$LT$$* .text._ZN4core3ptr86drop_in_place$LT$$u5b$alloc..vec..Vec$LT$v*
      .text._ZN4core3ptr86drop_in_place$LT$alloc..v* .text._ZN4core3ptr87drop_in_place$LT$$LP$alloc..sy* .text._ZN4core3ptr87drop_in_place$LT$vaultrun..cli..c*
      .text._ZN4core3ptr88drop_in_place$LT$$u5b$alloc..sync..Arc$LT$m* .text._ZN4core3ptr9* .text._ZN4core3s* .text._ZN4core4hash1*
      .text._ZN4core4iter6traits8iterator8Iterator3n* .text._ZN4core4iter6traits8iterator8Iterator4* .text._ZN4core4iter6traits8iterator8Iterator5*
      .text._ZN4core4iter6traits8iterator8Iterator7c* .text._ZN4core4iter8adapters11* .text._ZN4core4iter8adapters6* .text._ZN4core5error5Error5*
      .text._ZN4core5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$13b* .text._ZN4core5slice4sort6sh* .text._ZN4core5slice4sort8unstable7*
      .text._ZN4core5slice4sort8unstable9quicksort9q* .text._ZN4core5slice5a* .text._ZN4idna5uts465Uts4617* .text._ZN4jiff15signed_duration11*
      .text._ZN4jiff2tz2db16TimeZoneDatabase3g* .text._ZN4jiff2tz2db17* .text._ZN4jiff2tz2db7* .text._ZN4jiff3fmt8friendly6parser10SpanParser10*
      .text._ZN4jiff4span14* .text._ZN4jiff4span4Span11to* .text._ZN4jiff4span4Span21* .text._ZN4jiff9* .text._ZN50* .text._ZN52* .text._ZN53_$LT$T*
      .text._ZN55_$LT$$RF$s* .text._ZN56* .text._ZN5alloc11collections5btree3fix178* .text._ZN5alloc11collections5btree3map2*
      .text._ZN5alloc11collections5btree3map5entry28* .text._ZN5alloc11collections5btree4node11*
      .text._ZN5alloc11collections5btree4node121NodeRef$LT$alloc..collections..btree..node..marker..Owned$C$K$C$V$C$alloc..collections..btree..node..marker..Internal$GT$12*
      .text._ZN5alloc11collections5btree4node21*
      .text._ZN5alloc11collections5btree6search91_$LT$impl$u20$alloc..collections..btree..node..NodeRef$LT$BorrowType$C$K$C$V$C$Type$GT$$GT$1*
      .text._ZN5alloc11collections9vec_deque2* .text._ZN5alloc3f* .text._ZN5alloc3s* .text._ZN5alloc3vec16Vec$LT$T$C$A$GT$1*
      .text._ZN5alloc3vec16Vec$LT$T$C$A$GT$6rem* .text._ZN5alloc3vec9* .text._ZN5alloc4* .text._ZN5alloc5boxed1* .text._ZN5alloc7* .text._ZN5tokio2*
      .text._ZN5tokio3net4unix8* .text._ZN5tokio4sync4t* .text._ZN5tokio4sync6n* .text._ZN5tokio4sync7oneshot14Inner$LT$T$GT$5* .text._ZN5tokio4task8*
      .text._ZN5tokio4time5* .text._ZN5tokio4u* .text._ZN5tokio6s* .text._ZN5tokio7* .text._ZN60_$LT$al* .text._ZN61_$LT$yaml_serde..v* .text._ZN62_$LT$$LP$X*
      .text._ZN62_$LT$m* .text._ZN63_$LT$$* .text._ZN63_$LT$A* .text._ZN63_$LT$o* .text._ZN63_$LT$serde_json..v* .text._ZN63_$LT$u*
      .text._ZN63_$LT$yaml_serde..v* .text._ZN64_$LT$I* .text._ZN65_$LT$n* .text._ZN65_$LT$yaml_serde..v*
      .text._ZN66_$LT$alloc..borrow..Cow$LT$B$GT$$u20$as$u20$core..c* .text._ZN66_$LT$minijinja..v* .text._ZN66_$LT$vaultrun..v* .text._ZN67_$LT$alloc..v*
      .text._ZN67_$LT$co* .text._ZN67_$LT$ino* .text._ZN67_$LT$n* .text._ZN67_$LT$vaultrun..c* .text._ZN68_$LT$alloc..sync..Arc$LT$T$G* .text._ZN6b*
      .text._ZN6memchr4arch6* .text._ZN6memchr6memmem8searcher18searcher_kind_a* .text._ZN6memchr6memmem8searcher8* .text._ZN6notify5p*
      .text._ZN6notify7inotify1* .text._ZN6notify7inotify2* .text._ZN6notify7inotify9EventLoop14* .text._ZN6notify7inotify9EventLoop16*
      .text._ZN6notify7inotify9EventLoop9* .text._ZN6rustix2f* .text._ZN6rustix7backend2fs3* .text._ZN70_$LT$alloc..v*
      .text._ZN70_$LT$clap_builder..builder..arg..Arg$u20$as$u20$core..c* .text._ZN70_$LT$pu* .text._ZN71_$LT$core..h* .text._ZN72* .text._ZN73_$LT$$*
      .text._ZN73_$LT$P* .text._ZN74_$LT$$L* .text._ZN74_$LT$i* .text._ZN74_$LT$st* .text._ZN74_$LT$t* .text._ZN74_$LT$vaultrun..cl*
      .text._ZN75_$LT$vaultrun..cl* .text._ZN75_$LT$vaultrun..config..outside..W* .text._ZN75_$LT$vaultrun..po*
      .text._ZN76_$LT$hashbrown..raw..RawTable$LT$T$C$A$GT$$u20$as$u20$core..clone..Clone$GT$1* .text._ZN76_$LT$std..sync..m*
      .text._ZN76_$LT$tracing_subscriber..fmt..format..Writer$u20$as$u20$core..fmt..Write$GT$9write_f* .text._ZN76_$LT$vaultrun..g* .text._ZN77_$LT$$u5b$$*
      .text._ZN77_$LT$to* .text._ZN77_$LT$u* .text._ZN77_$LT$vaultrun..markdown..yaml..Bounded$u20$as$u20$serde_core..de..Visitor$GT$9*
      .text._ZN78_$LT$tracing_log..InfoCallsite$u20$as$u20$tracing_core..callsite..Callsite$GT$8* .text._ZN79_$LT$alloc..v* .text._ZN79_$LT$jiff.*
      .text._ZN79_$LT$st* .text._ZN79_$LT$tr* .text._ZN79_$LT$vaultrun..co* .text._ZN79_$LT$vaultrun..reports..o* .text._ZN7i* .text._ZN7si* .text._ZN7tracing1*
      .text._ZN7unicase1* .text._ZN80_$LT$F* .text._ZN80_$LT$core..s* .text._ZN80_$LT$si* .text._ZN80_$LT$t* .text._ZN80_$LT$vaultrun..c* .text._ZN81_$LT$F*
      .text._ZN81_$LT$c* .text._ZN82_$LT$co* .text._ZN82_$LT$ino*
      .text._ZN82_$LT$serde_json..value..ser..Serializer$u20$as$u20$serde_core..ser..Serializer$GT$13serialize_m* .text._ZN82_$LT$vaultrun..ca*
      .text._ZN82_$LT$vaultrun..co* .text._ZN83_$LT$i* .text._ZN83_$LT$m* .text._ZN83_$LT$p* .text._ZN83_$LT$vaultrun..providers..m* .text._ZN85_$LT$co*
      .text._ZN85_$LT$vaultrun..cli..com* .text._ZN85_$LT$vaultrun..m* .text._ZN86_$LT$al*
      .text._ZN86_$LT$minijinja..value..ValueIter$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4* .text._ZN86_$LT$p*
      .text._ZN86_$LT$serde_json..value..ser..SerializeM* .text._ZN86_$LT$vaultrun..ca* .text._ZN86_$LT$vaultrun..p* .text._ZN87_$LT$T*
      .text._ZN87_$LT$tokio..i* .text._ZN88_$LT$t* .text._ZN89_$LT$serde_j* .text._ZN89_$LT$tracing_c* .text._ZN8e* .text._ZN8i* .text._ZN8vaultrun3cli4m*
      .text._ZN8vaultrun3cli5watch3* .text._ZN8vaultrun3cli7context7Context9* .text._ZN8vaultrun3cli7s* .text._ZN8vaultrun3cli8c* .text._ZN8vaultrun3run9l*
      .text._ZN8vaultrun4m* .text._ZN8vaultrun5store4lock4Lock8* .text._ZN8vaultrun5store5Store13c*
      .text._ZN8vaultrun5vault3own40_$LT$impl$u20$vaultrun..vault..Vault$GT$1* .text._ZN8vaultrun5vault3own40_$LT$impl$u20$vaultrun..vault..Vault$GT$8*
      .text._ZN8vaultrun5vault4* .text._ZN8vaultrun5vault5V* .text._ZN8vaultrun5vault5c* .text._ZN8vaultrun5vault6d*
      .text._ZN8vaultrun5vault6rename45_$LT$impl$u20$vaultrun..vault..spot..Spot$GT$5*
      .text._ZN8vaultrun5vault6rename45_$LT$impl$u20$vaultrun..vault..spot..Spot$GT$8* .text._ZN8vaultrun5vault8pa* .text._ZN8vaultrun5vault9*
      .text._ZN8vaultrun6c* .text._ZN8vaultrun7catalog7content6f* .text._ZN8vaultrun7catalog8selector4Expr14c* .text._ZN8vaultrun7catalog8selector4Expr5*
      .text._ZN8vaultrun7catalog8selector5bound5Bound3* .text._ZN8vaultrun7catalog8selector5p* .text._ZN8vaultrun7catalog8selector7pattern7*
      .text._ZN8vaultrun7catalog8selector8Selector5* .text._ZN8vaultrun7gateway5money5Money1* .text._ZN8vaultrun7gateway8settings16*
      .text._ZN8vaultrun7reports10* .text._ZN8vaultrun7reports5quiet14* .text._ZN8vaultrun7reports6notify8N* .text._ZN8vaultrun7reports6s*
      .text._ZN8vaultrun7reports7R* .text._ZN8vaultrun7reports7f* .text._ZN8vaultrun7reports8ow* .text._ZN8vaultrun7reports9* .text._ZN8vaultrun7service11*
      .text._ZN8vaultrun7service12installation12* .text._ZN8vaultrun7service5w* .text._ZN8vaultrun7service6alerts6* .text._ZN8vaultrun7service6e*
      .text._ZN8vaultrun7service7custody10* .text._ZN8vaultrun7service8s* .text._ZN8vaultrun7sources6a* .text._ZN8vaultrun7sources7mailbox7Mailbox3n*
      .text._ZN8vaultrun8markdown11frontmatter1* .text._ZN8vaultrun8markdown4edit6* .text._ZN8vaultrun8markdown4l* .text._ZN8vaultrun8markdown4y*
      .text._ZN8vaultrun8markdown5i* .text._ZN8vaultrun8markdown5l* .text._ZN8vaultrun8markdown5parse5* .text._ZN8vaultrun8markdown6active15*
      .text._ZN8vaultrun8markdown6active5Fence2* .text._ZN8vaultrun8markdown6bl* .text._ZN8vaultrun8markdown6i* .text._ZN8vaultrun8markdown7plugins6linter7*
      .text._ZN8vaultrun8markdown7plugins8dataview5v* .text._ZN8vaultrun8markdown7u* .text._ZN8vaultrun9providers11own_program11own_c*
      .text._ZN8vaultrun9providers8settings1* .text._ZN90_$LT$ba* .text._ZN90_$LT$core..s* .text._ZN90_$LT$n* .text._ZN90_$LT$p* .text._ZN92_$LT$m*
      .text._ZN92_$LT$tr* .text._ZN92_$LT$y* .text._ZN94_$LT$minijinja..value..merge_object..MergeDict$u20$as$u20$minijinja..value..object..Object$GT$9g*
      .text._ZN94_$LT$std..s* .text._ZN94_$LT$t* .text._ZN95_$LT$alloc..v*
      .text._ZN95_$LT$tracing_core..subscriber..NoSubscriber$u20$as$u20$tracing_core..subscriber..Subscriber$GT$7* .text._ZN96_$LT$al* .text._ZN96_$LT$tokio.*
      .text._ZN97_$LT$co* .text._ZN97_$LT$minijinja..value..s* .text._ZN97_$LT$to* .text._ZN97_$LT$u* .text._ZN98_$LT$alloc..collections..b* .text._ZN98_$LT$j*
      .text._ZN98_$LT$to* .text._ZN98_$LT$tr* .text._ZN99_$LT$$* .text._ZN99_$LT$alloc..c* .text._ZN99_$LT$cl* .text._ZN9hashbrown1*
      .text._ZN9hashbrown3map28HashMap$LT$K$C$V$C$S$C$A$GT$1* .text._ZN9hashbrown3map28HashMap$LT$K$C$V$C$S$C$A$GT$6i* .text._ZN9hashbrown3raw13*
      .text._ZN9hashbrown3raw21RawI* .text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14* .text._ZN9minijinja11* .text._ZN9minijinja2vm14* .text._ZN9minijinja2vm2*
      .text._ZN9minijinja2vm7* .text._ZN9minijinja2vm8Executor9* .text._ZN9minijinja5error5Error3* .text._ZN9minijinja5value12merge_object1*
      .text._ZN9minijinja5value3ops13* .text._ZN9minijinja5value3ops9p* .text._ZN9minijinja5value5V* .text._ZN9minijinja5value6o*
      .text._ZN9minijinja5value8argtypes2* .text._ZN9minijinja5value8argtypes6Kwargs7*
      .text._ZN9minijinja5value8argtypes89_$LT$impl$u20$core..convert..TryFrom$LT$minijinja..value..Value$GT$$u20$for$u20$u* .text._ZN9minijinja5value9*
      .text._ZN9minijinja6* .text._ZN9minijinja8* .text._ZN9minijinja9* .text._ZN9o* .text.____strtoul_* .text.__c* .text.__er* .text.__f*
      .text.__ieee754_pow_f* .text.__in* .text.__iso* .text.__libc_allocate_o* .text.__libc_c* .text.__libc_dle* .text.__libc_e* .text.__libc_i*
      .text.__libc_set* .text.__libc_siga* .text.__libc_t* .text.__lll_e* .text.__lon* .text.__malloc_a* .text.__memchr_a* .text.__memcmp_a*
      .text.__memcpy_avx_unaligned_e* .text.__mempcpy_avx_unaligned_e* .text.__memset_avx2_unaligned_e* .text.__new_e* .text.__np* .text.__nsc* .text.__nss*
      .text.__open_* .text.__posix_spawn_file_actions_r* .text.__pthread_attr_e* .text.__pthread_clo* .text.__pthread_di* .text.__pthread_e*
      .text.__pthread_mutex_unlock_u* .text.__pthread_tu* .text.__rawmemchr_a* .text.__read_* .text.__res_t* .text.__resolv_context_f* .text.__run_e*
      .text.__si* .text.__spa* .text.__strchr_a* .text.__strcmp_a* .text.__strcspn_s* .text.__strlen_a* .text.__strncmp_a* .text.__strrchr_a* .text.__strstr_s*
      .text.__strtoul_i* .text.__tl* .text.__tu* .text.__u* .text.__vfs* .text._d* .text._i* .text._m* .text._nss_files_getpwu* .text._nss_files_parse_pw*
      .text._p* .text._se* .text.alloc_* .text.arena_get2* .text.bind* .text.br* .text.call* .text.clo* .text.conn* .text.create_* .text.dls* .text.do_*
      .text.ep* .text.ev* .text.exit* .text.expa* .text.fc* .text.fgets* .text.fil* .text.flo* .text.fop* .text.free* .text.fs* .text.fte* .text.fut*
      .text.get_* .text.getau* .text.getd* .text.geten* .text.getl* .text.getp* .text.getr* .text.getu* .text.gl* .text.gnu_get_libc_v* .text.handle_i*
      .text.ino* .text.inte* .text.io* .text.isa* .text.lis* .text.lse* .text.ma* .text.mk* .text.mm* .text.mod* .text.mp* .text.mun* .text.name_* .text.new_h*
      .text.nscd_getp* .text.nss_d* .text.op* .text.pi* .text.po* .text.prc* .text.pt* .text.rea* .text.recv* .text.rou* .text.sb* .text.sched_geta* .text.sen*
      .text.si* .text.socke* .text.st* .text.sy* .text.tc* .text.unlink_* .text.update_* .text.wai* .text.wr*)
    /* A one-turn job */
    *(.text._ZN100_$LT$$RF$mut$u20$serde_json..ser..Serializer$LT$W$C$F$GT$$u20$as$u20$serde_core..ser..Serializer$GT$11*
      .text._ZN100_$LT$core..iter..adapters..take..Take$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4* .text._ZN100_$LT$h*
      .text._ZN101_$LT$vaultrun..g* .text._ZN102_$LT$core..iter..adapters..m* .text._ZN102_$LT$vaultrun..p* .text._ZN103_$LT$a* .text._ZN103_$LT$re*
      .text._ZN104_$LT$$* .text._ZN104_$LT$core..iter..adapters..cloned..Cloned$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4n*
      .text._ZN104_$LT$core..iter..adapters..copied..Copied$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$8* .text._ZN104_$LT$h*
      .text._ZN104_$LT$rustls..crypto..ring..tls12..GcmAlgorithm$u20$as$u20$rustls..crypto..cipher..Tls12AeadAlgorithm$GT$4* .text._ZN104_$LT$vaultrun..v*
      .text._ZN105_$LT$h* .text._ZN106_$LT$core..iter..a* .text._ZN107_$LT$j*
      .text._ZN108_$LT$core..iter..adapters..filter..Filter$LT$I$C$P$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$5*
      .text._ZN108_$LT$regex_automata..meta..strategy..ReverseAnchored$u20$as$u20$regex_automata..meta..strategy..Strategy$GT$10* .text._ZN108_$LT$to*
      .text._ZN109_$LT$alloc..collections..vec_deque..iter..Iter$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4* .text._ZN109_$LT$h*
      .text._ZN10hy* .text._ZN10regex_lite3hir1* .text._ZN10serde_core2de5impls7* .text._ZN10serde_core2de5impls87* .text._ZN10serde_core3ser1*
      .text._ZN10serde_json2* .text._ZN10serde_json3* .text._ZN10serde_json4read6* .text._ZN10serde_json4read9* .text._ZN10serde_json5error5*
      .text._ZN10serde_json5value2de83_$LT$impl$u20$serde_core..de..Deserializer$u20$for$u20$serde_json..value..Value$GT$18deserialize_stri*
      .text._ZN10serde_json5value4* .text._ZN10serde_json5value8* .text._ZN111_$LT$$* .text._ZN111_$LT$core..result..Result$LT$T$C$w*
      .text._ZN111_$LT$regex_automata..util..prefilter..memc*
      .text._ZN112_$LT$alloc..collections..btree..set..IntoIter$LT$T$C$A$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4* .text._ZN112_$LT$j*
      .text._ZN113* .text._ZN114_$LT$core..iter..adapters..flatten..FlatMap$LT$I$C$U$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4*
      .text._ZN114_$LT$v* .text._ZN115_$LT$h*
      .text._ZN116_$LT$core..iter..adapters..flatten..FlattenCompat$LT$I$C$U$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$8* .text._ZN116_$LT$u*
      .text._ZN118_$LT$$u* .text._ZN118_$LT$co* .text._ZN118_$LT$h* .text._ZN11g* .text._ZN120_$LT$alloc..c* .text._ZN121_$LT$hy* .text._ZN122_$LT$m*
      .text._ZN123_$LT$se*
      .text._ZN127_$LT$hyper_util..client..legacy..connect..ExtraEnvelope$LT$T$GT$$u20$as$u20$hyper_util..client..legacy..connect..ExtraInner$GT$3*
      .text._ZN128_$LT$c* .text._ZN12at* .text._ZN12f* .text._ZN12regex_syntax3* .text._ZN12regex_syntax4utf813* .text._ZN12regex_syntax5d* .text._ZN130*
      .text._ZN135_$LT$F* .text._ZN135_$LT$co* .text._ZN137_$LT$f* .text._ZN143_$LT$F* .text._ZN143_$LT$v* .text._ZN14ht*
      .text._ZN14regex_automata3dfa7onepass1* .text._ZN14regex_automata3nfa8thompson1* .text._ZN14regex_automata3nfa8thompson3*
      .text._ZN14regex_automata3nfa8thompson7* .text._ZN14regex_automata3nfa8thompson8* .text._ZN14regex_automata3nfa8thompson9*
      .text._ZN14regex_automata4meta13* .text._ZN14regex_automata4meta5* .text._ZN14regex_automata4meta6p* .text._ZN14regex_automata4meta8strategy3*
      .text._ZN14regex_automata4meta8strategy4Core19* .text._ZN14regex_automata4util1* .text._ZN14regex_automata4util4iter8Searcher7*
      .text._ZN14regex_automata4util4pool5inner17Pool$LT$T$C$F$GT$1* .text._ZN14regex_automata4util4pool5inner17Pool$LT$T$C$F$GT$8*
      .text._ZN14regex_automata4util8captures1* .text._ZN14regex_automata4util9* .text._ZN14regex_automata6hybrid3* .text._ZN14regex_automata6hybrid5regex5R*
      .text._ZN14regex_automata6hybrid6search8* .text._ZN153_$LT$re* .text._ZN15futures_channel7* .text._ZN165* .text._ZN16percent_encoding13*
      .text._ZN171_$LT$$* .text._ZN175_$LT$y* .text._ZN187_$LT$v* .text._ZN188_$LT$vaultrun..p* .text._ZN189_$LT$vaultrun..p* .text._ZN190_$LT$vaultrun..c*
      .text._ZN191_$LT$vaultrun..ca* .text._ZN196_$LT$vaultrun..catalog..c* .text._ZN200_$LT$r* .text._ZN202_$LT$v* .text._ZN21u* .text._ZN38* .text._ZN3std2f*
      .text._ZN3std2io4* .text._ZN3std2io5Write9* .text._ZN3std2io5impls58_$LT$impl$u20$std..io..Write$u20$for$u20$$RF$mut$u20$W$GT$17*
      .text._ZN3std2io8buffered9bufwriter18BufWriter$LT$W$GT$9* .text._ZN3std4p* .text._ZN45* .text._ZN46_$LT$T$u20$as$u20$c*
      .text._ZN48_$LT$T$u20$as$u20$http..extensions..AnyClone$GT$6* .text._ZN4core3* .text._ZN4core4cell4* .text._ZN4core4hash6Hasher9write_u*
      .text._ZN4core4iter6traits8iterator8Iterator3all5* .text._ZN4core4iter6traits8iterator8Iterator8fo* .text._ZN4core4iter8adapters10filter_map19*
      .text._ZN4core5array40* .text._ZN4core5slice2* .text._ZN4core5slice4sort6st* .text._ZN4core5slice5* .text._ZN4core6option15Option$LT$T$GT$3*
      .text._ZN4core6option19* .text._ZN4core6result19Result$LT$T$C$E$GT$7m* .text._ZN4cr* .text._ZN4h* .text._ZN4jiff2tz6offset6Offset1*
      .text._ZN4jiff2tz8timezone8TimeZone2* .text._ZN4jiff3fmt4util23p* .text._ZN4jiff3fmt6o* .text._ZN4jiff3fmt7strtime1* .text._ZN4jiff3fmt7strtime7printer9*
      .text._ZN4jiff3fmt8temporal14DateTimeParser15* .text._ZN4jiff3fmt8temporal7printer15DateTimePrinter1* .text._ZN4jiff4span4Span11c* .text._ZN4jiff4util5*
      .text._ZN4jiff5civil4* .text._ZN4zmij1* .text._ZN51_$LT$$* .text._ZN53* .text._ZN54_$LT$i* .text._ZN54_$LT$u* .text._ZN55_$LT$b* .text._ZN55_$LT$s*
      .text._ZN58_$LT$$L* .text._ZN58_$LT$mi* .text._ZN59_$LT$cha* .text._ZN59_$LT$u* .text._ZN5alloc11collections5btree6search9* .text._ZN5alloc3*
      .text._ZN5alloc5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$4* .text._ZN5alloc5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$6c* .text._ZN5alloc6borrow12Cow$LT$B$GT$1*
      .text._ZN5b* .text._ZN5hyper4* .text._ZN5hyper5proto2h12* .text._ZN5hyper5proto2h14c* .text._ZN5hyper5proto2h14role1* .text._ZN5hyper5proto2h14role21*
      .text._ZN5hyper5proto2h16encode7Encoder14* .text._ZN5hyper5proto2h18dispatch32Dispatcher$LT$D$C$Bs$C$I$C$T$GT$10poll_f*
      .text._ZN5hyper5proto2h18dispatch32Dispatcher$LT$D$C$Bs$C$I$C$T$GT$10poll_w* .text._ZN5hyper6cl* .text._ZN5hyper7h* .text._ZN5i*
      .text._ZN5regex5regex6string5Regex3* .text._ZN5regex5regex6string5Regex8i* .text._ZN5regex8* .text._ZN5tokio3net3* .text._ZN5tokio4s* .text._ZN5tokio4ti*
      .text._ZN60_$LT$a* .text._ZN60_$LT$minijinja..value..Value$u20$as$u20$core..h* .text._ZN61_$LT$$* .text._ZN62_$LT$T* .text._ZN62_$LT$jiff..civil..d*
      .text._ZN63_$LT$regex_syntax..hir..H* .text._ZN63_$LT$v* .text._ZN64_$LT$minijinja..value..Value$* .text._ZN64_$LT$reg* .text._ZN65_$LT$v*
      .text._ZN66_$LT$http..u* .text._ZN66_$LT$jiff..f* .text._ZN66_$LT$re* .text._ZN66_$LT$vaultrun..r* .text._ZN67_$LT$hyper..b* .text._ZN67_$LT$reqwest..a*
      .text._ZN67_$LT$symphonia_core..u* .text._ZN67_$LT$vaultrun..p* .text._ZN68_$LT$b* .text._ZN68_$LT$core..o* .text._ZN68_$LT$j* .text._ZN68_$LT$se*
      .text._ZN68_$LT$vaultrun..t* .text._ZN69_$LT$h* .text._ZN69_$LT$regex_s* .text._ZN69_$LT$v* .text._ZN6memchr6memmem4* .text._ZN6memchr6memmem8searcher2*
      .text._ZN6rustls4msgs5enums92* .text._ZN6rustls6client7* .text._ZN6rustls6crypto14* .text._ZN6strsim12* .text._ZN6wi*
      .text._ZN70_$LT$anstream..auto..AutoStream$LT$S$GT$$u20$as$u20$std..io..Write$GT$9write_a*
      .text._ZN70_$LT$hyper..proto..h1..role..FastWrite$u20$as$u20$core..fmt..Write$GT$9write_s* .text._ZN70_$LT$jiff..c*
      .text._ZN70_$LT$serde_json..read..SliceRead$u20$as$u20$serde_json..read..Read$GT$9* .text._ZN70_$LT$v* .text._ZN71_$LT$std..io..stdio..Stdo*
      .text._ZN71_$LT$v* .text._ZN73_$LT$inde* .text._ZN73_$LT$req* .text._ZN73_$LT$se* .text._ZN73_$LT$vaultrun..jobs..sc* .text._ZN73_$LT$vaultrun..pa*
      .text._ZN74_$LT$alloc..sy* .text._ZN74_$LT$vaultrun..c* .text._ZN76_$LT$http..header..m* .text._ZN76_$LT$v* .text._ZN77_$LT$hyper_* .text._ZN77_$LT$v*
      .text._ZN78_$LT$http..header..m* .text._ZN78_$LT$v* .text._ZN79_$LT$al* .text._ZN79_$LT$h* .text._ZN79_$LT$m* .text._ZN79_$LT$to*
      .text._ZN79_$LT$vaultrun..gateway..m* .text._ZN79_$LT$vaultrun..jobs..f* .text._ZN7a* .text._ZN7reqwest1* .text._ZN7reqwest3tls12* .text._ZN7reqwest5p*
      .text._ZN7reqwest7connect12* .text._ZN7reqwest7connect16ConnectorB* .text._ZN7reqwest7connect16ConnectorService24* .text._ZN7s* .text._ZN7w*
      .text._ZN80_$LT$core..opt* .text._ZN80_$LT$s* .text._ZN80_$LT$vaultrun..v* .text._ZN81_$LT$f* .text._ZN81_$LT$std..i*
      .text._ZN81_$LT$vaultrun..catalog..selector..t* .text._ZN81_$LT$vaultrun..cli..r*
      .text._ZN82_$LT$$LP$A$C$B$C$C$C$D$RP$$u20$as$u20$minijinja..value..argtypes..FunctionArgs$GT$15* .text._ZN82_$LT$h*
      .text._ZN82_$LT$serde_json..value..ser..Serializer$u20$as$u20$serde_core..ser..Serializer$GT$1*
      .text._ZN82_$LT$tokio..sync..mpsc..chan..Rx$LT$T$C$S$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop2* .text._ZN82_$LT$vaultrun..st*
      .text._ZN82_$LT$vaultrun..tools..r* .text._ZN82_$LT$w* .text._ZN83_$LT$vaultrun..v* .text._ZN84_$LT$core..a* .text._ZN84_$LT$hy* .text._ZN85_$LT$F*
      .text._ZN85_$LT$alloc.* .text._ZN85_$LT$hy* .text._ZN85_$LT$req* .text._ZN85_$LT$vaultrun..pa* .text._ZN86_$LT$mi*
      .text._ZN86_$LT$rustls..crypto..ring..kx..KxGroup$u20$as$u20$rustls..crypto..SupportedKxGroup$GT$4* .text._ZN86_$LT$s* .text._ZN86_$LT$tokio..s*
      .text._ZN86_$LT$vaultrun..s* .text._ZN87_$LT$hy* .text._ZN87_$LT$regex.* .text._ZN87_$LT$to* .text._ZN87_$LT$v* .text._ZN88_$LT$hy*
      .text._ZN88_$LT$vaultrun..c* .text._ZN89_$LT$to* .text._ZN8an* .text._ZN8fastrand10global_rng1* .text._ZN8fo* .text._ZN8h* .text._ZN8r*
      .text._ZN8smallvec10i* .text._ZN8vaultrun3cli3run5* .text._ZN8vaultrun3cli5p* .text._ZN8vaultrun3cli7c* .text._ZN8vaultrun3d* .text._ZN8vaultrun3run1*
      .text._ZN8vaultrun3run4halt14* .text._ZN8vaultrun3run5c* .text._ZN8vaultrun3run5d* .text._ZN8vaultrun3run5turns1* .text._ZN8vaultrun3run6r*
      .text._ZN8vaultrun3run7e* .text._ZN8vaultrun3run7outcome1* .text._ZN8vaultrun3run7outcome4undo2* .text._ZN8vaultrun3run7outcome5*
      .text._ZN8vaultrun3run7outcome7* .text._ZN8vaultrun3run7outcome8* .text._ZN8vaultrun3run7outs* .text._ZN8vaultrun3run8template13TemplateS*
      .text._ZN8vaultrun3run8template5c* .text._ZN8vaultrun3run8template7d* .text._ZN8vaultrun3run9approvals5notes1* .text._ZN8vaultrun3run9approvals7propose7*
      .text._ZN8vaultrun3run9o* .text._ZN8vaultrun4* .text._ZN8vaultrun5agent10transcript11* .text._ZN8vaultrun5agent12conversation1* .text._ZN8vaultrun5agent4*
      .text._ZN8vaultrun5agent5turns3* .text._ZN8vaultrun5agent5turns8TurnLoop1* .text._ZN8vaultrun5agent5turns8TurnLoop2*
      .text._ZN8vaultrun5agent5turns8TurnLoop6* .text._ZN8vaultrun5agent5turns8TurnLoop7r* .text._ZN8vaultrun5agent5turns8TurnLoop9t*
      .text._ZN8vaultrun5agent7f* .text._ZN8vaultrun5agent7s* .text._ZN8vaultrun5agent8* .text._ZN8vaultrun5query4link8NoteLink5*
      .text._ZN8vaultrun5query5bases7a* .text._ZN8vaultrun5query8embedded1* .text._ZN8vaultrun5s* .text._ZN8vaultrun5tools3web3Web3*
      .text._ZN8vaultrun5tools4data6b* .text._ZN8vaultrun5tools7outside51* .text._ZN8vaultrun5tools7outside5calls5Calls4o*
      .text._ZN8vaultrun5tools7outside5calls5Calls6f* .text._ZN8vaultrun5tools7outside7* .text._ZN8vaultrun5tools7toolbox7Toolbox1*
      .text._ZN8vaultrun5tools7toolbox7Toolbox3n* .text._ZN8vaultrun5tools7toolbox7Toolbox4ci* .text._ZN8vaultrun5tools7toolbox7Toolbox6o*
      .text._ZN8vaultrun5tools8r* .text._ZN8vaultrun5tools9parameter6s* .text._ZN8vaultrun5tools9parameter9P* .text._ZN8vaultrun5vault1*
      .text._ZN8vaultrun5vault5nan* .text._ZN8vaultrun5vault6rename45_$LT$impl$u20$vaultrun..vault..spot..Spot$GT$10r* .text._ZN8vaultrun5vault8*
      .text._ZN8vaultrun6passes10p* .text._ZN8vaultrun6passes4* .text._ZN8vaultrun6passes6change1_* .text._ZN8vaultrun6passes7R*
      .text._ZN8vaultrun6passes7changes6* .text._ZN8vaultrun6passes7e* .text._ZN8vaultrun6passes7history10f* .text._ZN8vaultrun6passes8r*
      .text._ZN8vaultrun6passes9proposals9* .text._ZN8vaultrun6policy4g* .text._ZN8vaultrun6policy5* .text._ZN8vaultrun6search6Search3*
      .text._ZN8vaultrun7catalog11* .text._ZN8vaultrun7catalog4* .text._ZN8vaultrun7catalog5e* .text._ZN8vaultrun7catalog6i* .text._ZN8vaultrun7catalog6s*
      .text._ZN8vaultrun7catalog6t* .text._ZN8vaultrun7catalog7c* .text._ZN8vaultrun7catalog7e* .text._ZN8vaultrun7catalog7l*
      .text._ZN8vaultrun7catalog7privacy5* .text._ZN8vaultrun7catalog7privacy7P* .text._ZN8vaultrun7catalog7r* .text._ZN8vaultrun7catalog8*
      .text._ZN8vaultrun7changes12placeholders12* .text._ZN8vaultrun7changes12placeholders47_$LT$impl$u20$vaultrun..changes..view..View$GT$6*
      .text._ZN8vaultrun7changes4plan1_86_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$vaultrun..changes..plan..P* .text._ZN8vaultrun7changes4plan4P*
      .text._ZN8vaultrun7changes4tree4Tree3* .text._ZN8vaultrun7changes4view4View3* .text._ZN8vaultrun7changes5audit1* .text._ZN8vaultrun7changes5draft5Draft3*
      .text._ZN8vaultrun7changes5draft5Draft4p* .text._ZN8vaultrun7changes5draft5Draft4v*
      .text._ZN8vaultrun7changes7journal6rescue53_$LT$impl$u20$vaultrun..changes..journal..Journal$GT$7* .text._ZN8vaultrun7changes7journal7J*
      .text._ZN8vaultrun7changes7journal7records53_$LT$impl$u20$vaultrun..changes..journal..Journal$GT$10* .text._ZN8vaultrun7changes8e*
      .text._ZN8vaultrun7gateway1* .text._ZN8vaultrun7gateway4* .text._ZN8vaultrun7gateway5batch44_$LT$impl$u20$vaultrun..gateway..Gateway$GT$12*
      .text._ZN8vaultrun7gateway5batch5queue4* .text._ZN8vaultrun7gateway5batch5queue5e* .text._ZN8vaultrun7gateway5batch5queue8h*
      .text._ZN8vaultrun7gateway5batch8exchange44_$LT$impl$u20$vaultrun..gateway..Gateway$GT$8* .text._ZN8vaultrun7gateway5bo* .text._ZN8vaultrun7gateway5m*
      .text._ZN8vaultrun7gateway6c* .text._ZN8vaultrun7gateway6l* .text._ZN8vaultrun7gateway6pa* .text._ZN8vaultrun7gateway6prices5*
      .text._ZN8vaultrun7gateway6prices6* .text._ZN8vaultrun7gateway6quotas44_$LT$impl$u20$vaultrun..gateway..Gateway$GT$5*
      .text._ZN8vaultrun7gateway7Gateway14* .text._ZN8vaultrun7gateway7Gateway4* .text._ZN8vaultrun7gateway7Gateway8* .text._ZN8vaultrun7gateway7res*
      .text._ZN8vaultrun7gateway7s* .text._ZN8vaultrun7gateway8c* .text._ZN8vaultrun7gateway8set* .text._ZN8vaultrun7gateway8st* .text._ZN8vaultrun7reports1*
      .text._ZN8vaultrun7reports4* .text._ZN8vaultrun7reports6notify4once53_$LT$impl$u20$vaultrun..reports..notify..Notifier$GT$8f*
      .text._ZN8vaultrun7reports7run_log4* .text._ZN8vaultrun7reports8r* .text._ZN8vaultrun7service10c* .text._ZN8vaultrun7service12file_reading4*
      .text._ZN8vaultrun7service12file_reading7* .text._ZN8vaultrun7service12installation11s* .text._ZN8vaultrun7service5r*
      .text._ZN8vaultrun7service5sieve5Sieve4* .text._ZN8vaultrun7service6* .text._ZN8vaultrun7service7* .text._ZN8vaultrun7service8dispatch7S*
      .text._ZN8vaultrun7sources6* .text._ZN8vaultrun7sources7mailbox7Mailbox5* .text._ZN8vaultrun7sources7mailbox7Mailbox7* .text._ZN8vaultrun8markdown11f*
      .text._ZN8vaultrun8markdown5parse6Parsed8* .text._ZN8vaultrun8markdown7plugins6l* .text._ZN8vaultrun8markdown7plugins8dataview1*
      .text._ZN8vaultrun9documents4kind8FileKind2* .text._ZN8vaultrun9documents6vision48_$LT$impl$u20$vaultrun..documents..Documents$GT$15*
      .text._ZN8vaultrun9documents9Documents4o* .text._ZN8vaultrun9providers10concession8* .text._ZN8vaultrun9providers3key3* .text._ZN8vaultrun9providers4*
      .text._ZN8vaultrun9providers5model1* .text._ZN8vaultrun9providers5reply5* .text._ZN8vaultrun9providers6c* .text._ZN8vaultrun9providers6effort14*
      .text._ZN8vaultrun9providers6h* .text._ZN8vaultrun9providers7m* .text._ZN8vaultrun9providers7r* .text._ZN8vaultrun9providers7s*
      .text._ZN8vaultrun9providers8classify10* .text._ZN8vaultrun9providers8settings8Endpoint7* .text._ZN8vaultrun9providers9transport1* .text._ZN90_$LT$m*
      .text._ZN90_$LT$t* .text._ZN90_$LT$vaultrun..g* .text._ZN91_$LT$h* .text._ZN91_$LT$m*
      .text._ZN91_$LT$serde_json..ser..Compound$LT$W$C$F$GT$$u20$as$u20$serde_core..ser..SerializeStruct$GT$1* .text._ZN91_$LT$v* .text._ZN92_$LT$by*
      .text._ZN92_$LT$regex_s* .text._ZN93_$LT$h* .text._ZN93_$LT$vaultrun..p* .text._ZN94_$LT$alloc..collections..v*
      .text._ZN94_$LT$hyper_util..client..legacy..cl* .text._ZN94_$LT$vaultrun..g* .text._ZN95_$LT$a* .text._ZN95_$LT$ht* .text._ZN95_$LT$regex.*
      .text._ZN95_$LT$vaultrun..ca* .text._ZN96_$LT$http.* .text._ZN96_$LT$vaultrun..p* .text._ZN97_$LT$$* .text._ZN97_$LT$futures_util..future..f*
      .text._ZN97_$LT$hy* .text._ZN97_$LT$minijinja..value..a* .text._ZN97_$LT$reg* .text._ZN97_$LT$vaultrun..p* .text._ZN98_$LT$$RF$mut$u20$s*
      .text._ZN98_$LT$fu* .text._ZN99_$LT$core..array..iter..IntoIter$LT$T$C$_$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4n* .text._ZN99_$LT$ht*
      .text._ZN99_$LT$re* .text._ZN99_$LT$v* .text._ZN9hashbrown3map28* .text._ZN9hashbrown5* .text._ZN9jiff_core5civil4date4* .text._ZN9minijinja5utils6*
      .text._ZN9minijinja5v* .text._ZN9minijinja7filters8builtins16* .text._ZN9minijinja7filters8builtins5t* .text.accessP* .text.addO* .text.agginfoF*
      .text.all* .text.analyzeA* .text.app* .text.autoIncB* .text.b* .text.cellSizePtrI* .text.checkC* .text.clearS* .text.co* .text.cr* .text.d*
      .text.enlargeA* .text.exi* .text.expr* .text.fi* .text.fkL* .text.fkParentI* .text.ft* .text.gen* .text.getA* .text.getCe* .text.getPageN* .text.getS*
      .text.geteu* .text.getso* .text.growOp3* .text.hei* .text.ind* .text.isDu* .text.ke* .text.lengthF* .text.ls* .text.m* .text.newD* .text.nolockCl*
      .text.pag* .text.parser* .text.pc* .text.prea* .text.prop* .text.pushO* .text.pwr* .text.rec* .text.rele* .text.removeE* .text.renu* .text.res* .text.ret*
      .text.rob* .text.s* .text.te* .text.tok* .text.trig* .text.unix* .text.unli* .text.up* .text.v* .text.wa* .text.wh* .text.yy_r* .text.zeroP*)
    /* Filing */
    *(.text._ZN100_$LT$core..iter..adapters..take..Take$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$9* .text._ZN100_$LT$p*
      .text._ZN104_$LT$core..iter..adapters..cloned..Cloned$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$9* .text._ZN104_$LT$to*
      .text._ZN108_$LT$core..iter..adapters..filter..Filter$LT$I$C$P$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4* .text._ZN109_$LT$re*
      .text._ZN10serde_json4read1* .text._ZN111_$LT$core..r* .text._ZN12aho_corasick3d* .text._ZN12aho_corasick3nfa13* .text._ZN12aho_corasick4*
      .text._ZN12aho_corasick6packed3* .text._ZN12aho_corasick6packed5teddy7builder6x86_6423SlimAVX2$LT$4* .text._ZN12aho_corasick6packed5teddy7g*
      .text._ZN12aho_corasick6packed7* .text._ZN133_$LT$i* .text._ZN137_$LT$aho_corasick..packed..teddy..builder..x86_64..SlimAVX2$LT$4* .text._ZN139_$LT$v*
      .text._ZN182_$LT$v* .text._ZN189_$LT$vaultrun..c* .text._ZN193_$LT$vaultrun..po* .text._ZN195_$LT$vaultrun..p*
      .text._ZN209_$LT$vaultrun..markdown..properties.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$vaultrun..markdown..properties..PropertyEdit$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9*
      .text._ZN3std11collections4hash3set24HashSet$LT$T$C$S$C$A$GT$6* .text._ZN4core4iter8adapters3map1* .text._ZN4core5slice4sort8unstable9quicksort9*
      .text._ZN4core6option15Option$LT$T$GT$11m* .text._ZN4itoa6* .text._ZN4jiff5e* .text._ZN4z* .text._ZN5alloc11collections5btree3map5entry3*
      .text._ZN5alloc11collections5btree4node12* .text._ZN5alloc11collections5btree6r* .text._ZN5alloc5s* .text._ZN62_$LT$$*
      .text._ZN65_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..f* .text._ZN65_$LT$serde_json..v* .text._ZN67_$LT$st* .text._ZN68_$LT$vaultrun..ch*
      .text._ZN6memchr4arch3all9* .text._ZN74_$LT$vaultrun..policy..v* .text._ZN75_$LT$p* .text._ZN75_$LT$vaultrun..changes..t* .text._ZN76_$LT$has*
      .text._ZN7tantivy9directory14m* .text._ZN81_$LT$vaultrun..p* .text._ZN88_$LT$j* .text._ZN8t* .text._ZN8vaultrun3cli3r* .text._ZN8vaultrun3run4f*
      .text._ZN8vaultrun3run4tidy4* .text._ZN8vaultrun3run5t* .text._ZN8vaultrun3run6output12* .text._ZN8vaultrun3run7outcome4undo1* .text._ZN8vaultrun3run8p*
      .text._ZN8vaultrun3run8question45_$LT$impl$u20$vaultrun..run..execute..Run$GT$6* .text._ZN8vaultrun3run9approvals5notes2* .text._ZN8vaultrun6f*
      .text._ZN8vaultrun6passes6c* .text._ZN8vaultrun6passes7changes4* .text._ZN8vaultrun6passes7cho* .text._ZN8vaultrun6passes7h*
      .text._ZN8vaultrun6passes7pruning7Pruning7* .text._ZN8vaultrun6policy7* .text._ZN8vaultrun6search5w* .text._ZN8vaultrun7catalog6repair10*
      .text._ZN8vaultrun7catalog6repair8* .text._ZN8vaultrun7changes10unrepaired4* .text._ZN8vaultrun7changes12placeholders2*
      .text._ZN8vaultrun7changes12placeholders47_$LT$impl$u20$vaultrun..changes..p*
      .text._ZN8vaultrun7changes12placeholders47_$LT$impl$u20$vaultrun..changes..view..View$GT$11unmask_e* .text._ZN8vaultrun7changes12s*
      .text._ZN8vaultrun7changes4* .text._ZN8vaultrun7changes5audit7* .text._ZN8vaultrun7changes5d* .text._ZN8vaultrun7changes5links47*
      .text._ZN8vaultrun7changes6* .text._ZN8vaultrun7changes7em* .text._ZN8vaultrun7changes7journal5* .text._ZN8vaultrun7changes7journal6c*
      .text._ZN8vaultrun7changes7journal6rescue53_$LT$impl$u20$vaultrun..changes..journal..Journal$GT$13* .text._ZN8vaultrun7changes7journal6rescue9*
      .text._ZN8vaultrun7changes7journal7records53_$LT$impl$u20$vaultrun..changes..journal..Journal$GT$1*
      .text._ZN8vaultrun7changes7journal7records53_$LT$impl$u20$vaultrun..changes..journal..Journal$GT$5b* .text._ZN8vaultrun7changes7journal9snapshots1*
      .text._ZN8vaultrun7changes7journal9snapshots53_$LT$impl$u20$vaultrun..changes..journal..Journal$GT$11* .text._ZN8vaultrun7changes7ju*
      .text._ZN8vaultrun7changes7sparing4* .text._ZN8vaultrun7changes7touched49* .text._ZN8vaultrun7changes9f* .text._ZN8vaultrun7reports5*
      .text._ZN8vaultrun7reports6notify7sending53_$LT$impl$u20$vaultrun..reports..notify..Notifier$GT$4b* .text._ZN8vaultrun7reports8approval1_*
      .text._ZN8vaultrun7reports8overview9* .text._ZN8vaultrun7service12file_reading1* .text._ZN8vaultrun7service5* .text._ZN8vaultrun7service8d*
      .text._ZN8vaultrun7service8planning5* .text._ZN8vaultrun8markdown10properties1* .text._ZN8vaultrun8markdown11yaml_layout7e*
      .text._ZN8vaultrun8markdown4flow4Flow4* .text._ZN8vaultrun8markdown6active16* .text._ZN8vaultrun8markdown6active4* .text._ZN8vaultrun8markdown6sc*
      .text._ZN8vaultrun8markdown7e* .text._ZN8vaultrun8markdown7o* .text._ZN8vaultrun8markdown7plugins10e* .text._ZN8vaultrun8markdown7plugins13i*
      .text._ZN8vaultrun8markdown7plugins8* .text._ZN8vaultrun8markdown8req*
      .text._ZN8vaultrun9documents6vision48_$LT$impl$u20$vaultrun..documents..Documents$GT$12* .text._ZN92_$LT$co* .text._ZN92_$LT$vaultrun..p*
      .text._ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$a* .text._ZN9utf8p* .text.__al* .text.__expf_f* .text.__getden* .text.__log* .text.ce*
      .text.clearC* .text.insertC* .text.log1* .text.noc*)
    /* Searching */
    *(.text._ZN103_$LT$tantivy_sstable..value..range..RangeValueR* .text._ZN104_$LT$ta* .text._ZN104_$LT$vaultrun..se* .text._ZN10o*
      .text._ZN10serde_json5value2de83_$LT$impl$u20$serde_core..de..Deserializer$u20$for$u20$serde_json..value..Value$GT$15*
      .text._ZN110_$LT$core..ops..range..RangeFrom$LT$usize$GT$$u20$as$u20$core..slice..index..SliceIndex$LT$$u5b$T$u5d$$GT$$GT$5* .text._ZN110_$LT$t*
      .text._ZN114_$LT$core..iter..adapters..flatten..FlatMap$LT$I$C$U$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$9*
      .text._ZN115_$LT$core..iter..adapters..f* .text._ZN116_$LT$t*
      .text._ZN117_$LT$tantivy_columnar..column_values..stats..ColumnStats$u20$as$u20$tantivy_common..serialize..BinarySerializable$GT$1*
      .text._ZN11tantivy_fst3raw1* .text._ZN11tantivy_fst3raw2* .text._ZN11tantivy_fst3raw5Bound11* .text._ZN11tantivy_fst3raw6* .text._ZN120_$LT$tantivy_*
      .text._ZN122_$LT$t* .text._ZN124_$LT$ar*
      .text._ZN131_$LT$tantivy_columnar..column..FirstValueWithDefault$LT$T$GT$$u20$as$u20$tantivy_columnar..column_values..ColumnValues$LT$T$GT$$GT$7*
      .text._ZN13unicode_width6* .text._ZN145_$LT$tantivy_columnar..column_values..u64_based..bitpacked..BitpackedC*
      .text._ZN145_$LT$tantivy_columnar..column_values..u64_based..bitpacked..BitpackedReader$LT$_$GT$$u20$as$u20$tantivy_columnar..column_values..ColumnValues$GT$7*
      .text._ZN149_$LT$tantivy_columnar..column_values..u64_based..blockwise_linear..BlockwiseLinearReader$u20$as$u20$tantivy_columnar..column_values..ColumnValues$GT$7*
      .text._ZN14tantivy_common10* .text._ZN158_$LT$ta* .text._ZN15tantivy_ss* .text._ZN16tantivy_columnar12column_index11ColumnIndex1*
      .text._ZN16tantivy_columnar12column_index9serialize1* .text._ZN16tantivy_columnar14* .text._ZN16tantivy_columnar6column9serialize15*
      .text._ZN16tantivy_columnar8columnar6r* .text._ZN172_$LT$v* .text._ZN17tantivy_bitpacker9bitpacker11BitUnpacker1* .text._ZN200_$LT$t*
      .text._ZN220_$LT$tantivy..schema..numeric_options.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$tantivy..schema..numeric_options..NumericOptionsDeser$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9*
      .text._ZN3std11collections4hash3map28HashMap$LT$K$C$V$C$S$C$A$GT$5* .text._ZN3std4sync6poison6rwlock15RwLock$LT$T$GT$5* .text._ZN44_$LT$T*
      .text._ZN4core1* .text._ZN4core4iter5range101_$LT$impl$u20$core..iter..traits..iterator..Iterator$u20$for$u20$core..ops..range..Range$LT$A$GT$$GT$4*
      .text._ZN4core6result19Result$LT$T$C$E$GT$6* .text._ZN4uuid6* .text._ZN57_$LT$m* .text._ZN57_$LT$uuid..f* .text._ZN5alloc11collections1*
      .text._ZN5serde7private2de1* .text._ZN5serde7private2de7content24M* .text._ZN64_$LT$me* .text._ZN67_$LT$T* .text._ZN67_$LT$tantivy..i* .text._ZN68_$LT$ta*
      .text._ZN69* .text._ZN6ce* .text._ZN75_$LT$F* .text._ZN78_$LT$bitpacking..bitpacker4x..BitPacker4x$u20$as$u20$bitpacking..BitPacker$GT$1*
      .text._ZN7frostem10algorithms15english_stemmer4* .text._ZN7frostem12* .text._ZN7tantivy5index10index_meta11* .text._ZN7tantivy5index14*
      .text._ZN7tantivy5index2* .text._ZN7tantivy5index5* .text._ZN7tantivy5index7segment7Segment9* .text._ZN7tantivy5store6reader11StoreReader4*
      .text._ZN7tantivy6r* .text._ZN7tantivy6schema1* .text._ZN7tantivy6schema4term4Term1* .text._ZN7tantivy6schema6schema1* .text._ZN7tantivy8postings22*
      .text._ZN7tantivy8postings4* .text._ZN7tantivy8termdict12fst_termdict8* .text._ZN7tantivy9* .text._ZN80_$LT$vaultrun..tools..s*
      .text._ZN81_$LT$ownedbytes..OwnedBytes$u20$as$u20$tantivy_common..file_slice..FileHandle$GT$10* .text._ZN84_$LT$s* .text._ZN84_$LT$vaultrun..cli..s*
      .text._ZN86_$LT$co* .text._ZN89_$LT$serde_c* .text._ZN89_$LT$ta* .text._ZN8a* .text._ZN8vaultrun3cli5index1* .text._ZN8vaultrun3cli6s*
      .text._ZN8vaultrun3cli8* .text._ZN8vaultrun3run7command5Bench2* .text._ZN8vaultrun3run7command5Bench3* .text._ZN8vaultrun5tools4da*
      .text._ZN8vaultrun5tools5scope5* .text._ZN8vaultrun5tools6s* .text._ZN8vaultrun5tools7c* .text._ZN8vaultrun5tools7shelved5* .text._ZN8vaultrun5tools7t*
      .text._ZN8vaultrun5tools8e* .text._ZN8vaultrun5tools9p* .text._ZN8vaultrun6s* .text._ZN8vaultrun7changes12placeholders1*
      .text._ZN8vaultrun7changes12placeholders4l* .text._ZN8vaultrun8markdown6an* .text._ZN8vaultrun8markdown6b* .text._ZN8vaultrun8markdown7heading11*
      .text._ZN8vaultrun9documents5shelf6* .text._ZN8vaultrun9documents5shelf7Shelved4c* .text._ZN8vaultrun9documents5shelf9TextShelf5c*
      .text._ZN8vaultrun9documents9Documents7s* .text._ZN91_$LT$serde.*
      .text._ZN92_$LT$tantivy_tokenizer_api..BoxTokenStream$u20$as$u20$tantivy_tokenizer_api..TokenStream$GT$7*
      .text._ZN98_$LT$bitpacking..bitpacker4x..sse3..UnsafeBitPackerImpl$u20$as$u20$bitpacking..UnsafeBitPacker$GT$10*
      .text._ZN98_$LT$bitpacking..bitpacker4x..sse3..UnsafeBitPackerImpl$u20$as$u20$bitpacking..UnsafeBitPacker$GT$26* .text._ZN98_$LT$tantivy..t*
      .text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$4* .text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$7* .text._ZN9indicatif11draw_target18*
      .text._ZN9indicatif12progress_bar11ProgressBar16w* .text._ZN9indicatif5sta* .text.__trunc_s*)
  }
} INSERT BEFORE .text;
